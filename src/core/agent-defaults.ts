import { inherited } from './inherited.js';
import type { Effort, Model, ModelChoice } from './model.js';

/** Settings that a custom agent's definition imposes on every `Agent` that runs inside it. */
export interface AgentDefaults {
  /** The model to use, given the `Agent`'s own choice. It throws for one that is forbidden. */
  modelFor(choice: ModelChoice | undefined): Model;
  /** Appended to the system prompt. */
  instructions?: string;
  effort?: Effort;
  maxSteps?: number;
}

export const AGENT_DEFAULTS = inherited<AgentDefaults>('agent-defaults');
