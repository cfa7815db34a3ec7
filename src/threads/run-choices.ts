import type { Model } from '../core/model.js';
import type { AgentChoices } from './open-agent-registry.js';

/** The model and limits that each run of a `Threads` service starts with. */
export interface RunChoices extends AgentChoices {
  model: Model;
  maxCost?: number;
  /** Someone will answer approvals. Otherwise they are denied at once. */
  attended: boolean;
}
