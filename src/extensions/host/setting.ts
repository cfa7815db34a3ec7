import { inherited } from '../../core/inherited.js';
import type { Model } from '../../core/model.js';
import type { Processable } from '../../core/processable.js';
import type { Project } from '../../core/project.js';
import type { AgentInput } from '../../core/user-input.js';
import type { AnyActionBlock } from '../action-block.js';

/** What stands behind every `host` at a path and below it. */
export interface HostSetting {
  project?: Project;
  /** The name that the files gave to the code agent that is running. */
  agentName?: string;
  /** Throws for a role that the agent's manifest lacks. */
  modelOfRole?(role: string): Model;
  childNamed?(name: string): Processable<AgentInput, unknown> | undefined;
  /** Besides those that Tenon ships. */
  blocks?(): Promise<readonly AnyActionBlock[]>;
}

export const HOST_SETTING = inherited<HostSetting>('host');
