import { randomUUID } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { TenonError } from '../../core/errors.js';
import { Turns } from '../../core/turns.js';
import { withLock } from './lock.js';
import { type GitOptions, runGit } from './run-git.js';
import { storeFolder } from './store-folder.js';

const FORMAT = 1;

const GIT_FILES = {
  HEAD: 'ref: refs/heads/unused\n',
  config: `[core]
  repositoryformatversion = 0
  fileMode = true
  symlinks = true
  protectNTFS = false
  protectHFS = false
  compression = 1
`,
  // This file outranks the project's .gitattributes, so nothing converts a byte.
  'info/attributes': '* -text -eol -filter -ident -working-tree-encoding\n',
};

export const StoreLabel = z.object({ version: z.number(), root: z.string() });

/** A project's private git directory in Tenon's home. It has no commits and no refs. */
export class SnapshotStore {
  readonly folder: string;
  /** Callers in this process keep their order, which the lock alone would not. */
  readonly #turns = new Turns();

  constructor(
    readonly root: string,
    readonly home: string,
    readonly env: NodeJS.ProcessEnv,
  ) {
    this.folder = storeFolder(home, root);
  }

  path(...names: string[]): string {
    return join(this.folder, ...names);
  }

  /** Never the same twice, because the git of a killed Tenon may still be writing to the last. */
  temporary(): string {
    return this.path('tmp', randomUUID());
  }

  /** The time as the kernel stamps it on files, which lags behind the system's. */
  fileTime(): number {
    const file = this.temporary();
    writeFileSync(file, '');
    return Math.floor(statSync(file).mtimeMs);
  }

  checkFormat(): void {
    const label = z.object({ version: z.number() }).safeParse(readJson(this.path('store.json')));
    if (!label.success || label.data.version <= FORMAT) return;
    const problem = `A newer Tenon wrote the snapshots in ${this.folder}`;
    throw new TenonError('store', `${problem} (format ${label.data.version}). Upgrade Tenon.`);
  }

  /** All writing happens in here, one process at a time. Creates what is missing of the store. */
  async locked<T>(work: () => Promise<T>): Promise<T> {
    return this.#turns.take(() => {
      this.checkFormat();
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      return withLock(this.path('lock'), () => {
        this.#prepare();
        return work();
      });
    });
  }

  /** Replaces a file of the store in one step. */
  write(name: string, text: string): void {
    const temporary = this.temporary();
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(temporary, text);
    renameSync(temporary, this.path(name));
  }

  /** Git on this store, deaf to the user's settings. Without `index`, the index is empty. */
  git(
    args: readonly string[],
    { index, cwd = this.root, input }: { index?: string } & Partial<GitOptions> = {},
  ): Promise<string> {
    const variables = {
      GIT_DIR: this.folder,
      GIT_WORK_TREE: cwd,
      GIT_INDEX_FILE: index ?? this.temporary(),
      GIT_CONFIG_NOSYSTEM: '1',
      GIT_CONFIG_GLOBAL: '/dev/null',
      GIT_ATTR_NOSYSTEM: '1',
      HOME: this.folder,
      XDG_CONFIG_HOME: this.folder,
    };
    return runGit(args, { cwd, env: this.env, variables, input });
  }

  #prepare(): void {
    try {
      rmSync(this.path('tmp'), { recursive: true, force: true });
    } catch {
      // A killed Tenon's git is still writing there. The next holder will clear it.
    }
    for (const name of ['tmp', 'refs', 'objects/pack']) {
      mkdirSync(this.path(name), { recursive: true });
    }
    const label = JSON.stringify({ version: FORMAT, root: this.root });
    for (const [name, text] of Object.entries({ ...GIT_FILES, 'store.json': label })) {
      const file = this.path(name);
      if (!existsSync(file) || readFileSync(file, 'utf8') !== text) this.write(name, text);
    }
  }
}

/** Nothing, if the file is missing or damaged. */
export function readJson(file: string): unknown {
  try {
    return JSON.parse(readFileSync(file, 'utf8'));
  } catch {
    return undefined;
  }
}
