import { inherited } from './inherited.js';
import type { Effort, Model, ModelChoice } from './model.js';

/** What an agent that is defined in files decides for every `Agent` that runs inside it. */
export interface AgentDefaults {
  /** The model to use, given the `Agent`'s own choice. It throws for one that is forbidden. */
  modelFor(choice: ModelChoice | undefined): Model;
  /** They end the system prompt. */
  instructions?: string;
  effort?: Effort;
  maxSteps?: number;
}

export const AGENT_DEFAULTS = inherited<AgentDefaults>('agent-defaults');
