import type { Permissions } from '../core/permissions.js';
import type { LocalProject } from '../project/local-project.js';
import { isFolder } from '../workspace/paths.js';

/**
 * A project for each thread that is in use. One that was opened before any thread goes to the
 * first, which so finds its sandbox and its MCP servers already started.
 */
export class OpenProjects {
  readonly #open: () => LocalProject;
  readonly #byThread = new Map<string, LocalProject>();
  readonly #folders: string[] = [];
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

  /** Gives the folder's real path. */
  addFolder(given: string): string {
    const folder = this.any().addFolder(given);
    this.#folders.push(folder);
    for (const project of [this.#spare, ...this.#byThread.values()]) project?.addFolder(folder);
    return folder;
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
    for (const folder of this.#folders.filter(isFolder)) project.addFolder(folder);
    return project;
  }
}
