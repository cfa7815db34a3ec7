import { inherited } from '../../core/inherited.js';
import type { Model } from '../../core/model.js';
import type { Processable } from '../../core/processable.js';
import type { Project } from '../../core/project.js';
import type { AgentInput } from '../../core/user-input.js';
import type { AnyActionBlock } from './host.js';

/** What a `host` is built from. It is set on a run, and inherited by all steps below it. */
export interface HostConfig {
  project?: Project;
  /** The manifest's name for the code agent that is running. */
  agentName?: string;
  /** Throws if the agent's manifest does not define the role. */
  modelOfRole?(role: string): Model;
  childNamed?(name: string): Processable<AgentInput, unknown> | undefined;
  /** The user's action blocks, without the built-in ones. */
  blocks?(): Promise<readonly AnyActionBlock[]>;
}

export const HOST_CONFIG = inherited<HostConfig>('host');
