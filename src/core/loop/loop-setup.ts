import type { Effort, Model } from '../model.js';
import type { Processor } from '../processor.js';
import type { Tool } from '../tool.js';

/** What the three parts of the loop share. */
export interface LoopSetup {
  model: Model;
  system: string;
  tools: readonly Tool[];
  processors: readonly Processor[];
  effort?: Effort;
}
