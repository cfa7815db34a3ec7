import type { Permissions } from '../core/permissions.js';
import type { LocalProject } from '../project/local-project.js';

/**
 * A project for each thread that is in use. One that was opened before any thread goes to the
 * first, which so finds its sandbox and its MCP servers already started.
 */
export class OpenProjects {
  readonly #open: () => LocalProject;
  readonly #byThread = new Map<string, LocalProject>();
  #spare: LocalProject | undefined;
  #permissions: Permissions | undefined;

  constructor(open: () => LocalProject) {
    this.#open = open;
  }

  of(threadId: string): LocalProject {
    const known = this.#byThread.get(threadId);
    if (known) return known;
    const project = this.#spare ?? this.#openOne();
    this.#spare = undefined;
    this.#byThread.set(threadId, project);
    return project;
  }

  /** For whatever is the same in all of them. */
  any(): LocalProject {
    const [used] = this.#byThread.values();
    if (used) return used;
    this.#spare ??= this.#openOne();
    return this.#spare;
  }

  setPermissions(permissions: Permissions): void {
    this.#permissions = permissions;
    for (const project of [this.#spare, ...this.#byThread.values()]) {
      project?.setPermissions(permissions);
    }
  }

  /** Closes a thread's project, or else the spare one. Gives what the user has yet to hear. */
  async close(threadId?: string): Promise<string[]> {
    const project = threadId === undefined ? this.#spare : this.#byThread.get(threadId);
    if (threadId === undefined) this.#spare = undefined;
    else this.#byThread.delete(threadId);
    return (await project?.close()) ?? [];
  }

  #openOne(): LocalProject {
    const project = this.#open();
    if (this.#permissions) project.setPermissions(this.#permissions);
    return project;
  }
}
