import type { Model } from '../core/model.js';
import type { LibraryChoices } from './open-library.js';

/** What the runs of a service start with. */
export interface RunChoices extends LibraryChoices {
  model: Model;
  maxCost?: number;
  /** Someone will answer approvals. Otherwise they are denied at once. */
  attended: boolean;
}
