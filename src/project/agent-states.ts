import { parentPath, ROOT_PATH } from '../core/paths.js';
import type { FileVersions } from './file-versions.js';
import type { Instructions } from './instructions/instructions.js';
import type { ProjectTool } from './project-tool.js';

/** What the project keeps for one agent, because each has seen other files and instructions. */
interface AgentState {
  versions: FileVersions;
  tools: ProjectTool[];
  instructions: Instructions;
}

/** The agents that are at work in a project, by path. */
export class AgentStates {
  readonly #agents = new Map<string, AgentState>();

  readonly #active = new Set<string>();

  constructor(private readonly create: () => AgentState) {}

  get(agent = ROOT_PATH): AgentState {
    const state = this.#agents.get(agent) ?? this.create();
    this.#agents.set(agent, state);
    this.#active.add(agent);
    return state;
  }

  /**
   * The root's state is kept, so that its next run can be shown what changed in a file that it
   * read.
   */
  release(agent: string): void {
    this.#active.delete(agent);
    if (agent !== ROOT_PATH) this.#agents.delete(agent);
  }

  /**
   * Returns a test for the background jobs that `agent` is told about: its own, those of its ended
   * children, and those without an owner.
   */
  jobsOf(agent = ROOT_PATH): (owner: string | undefined) => boolean {
    const heirOf = (path: string): string => {
      if (this.#active.has(path)) return path;
      return path === ROOT_PATH ? agent : heirOf(parentPath(path));
    };
    return (owner = ROOT_PATH) => heirOf(owner) === agent;
  }
}
