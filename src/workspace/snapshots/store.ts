import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TenonError } from '../../core/errors.js';
import { Turns } from '../../core/turns.js';
import { toByteString } from '../byte-string.js';
import type { BytePath } from './byte-path.js';
import { withLock } from './lock.js';
import { type Git, privateGit } from './run-git.js';
import { storeFolder } from './store-folder.js';

const FORMAT = 2;

/** Folders of git objects besides the store's own. docs/architecture.md describes them. */
export const MIRROR = 'mirror';
export const RETIRED = 'retired';

export const FILE_INDEX = 'files.jsonl';
/** A file that says that the mirror holds hard links. */
export const HAS_LINKS = 'has-links';

const FOLDERS = ['tmp', 'refs', 'runs', 'open', 'large', 'objects/pack', 'info'];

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

export interface StoreInfo {
  version: number;
  root: string;
}

/** A project's private git directory in Tenon's home. It has no commits and no refs. */
export class SnapshotStore {
  readonly folder: string;
  readonly root: BytePath;
  /** Git on this store. It finds the objects that are kept of the user's repositories too. */
  readonly git: Git;
  /** About how many bytes of contents this process has added, since it last told `tidy`. */
  growth = 0;
  readonly #info: StoreInfo;
  /** Callers in this process keep their order, which the lock alone would not. */
  readonly #turns = new Turns();
  #isPrepared = false;

  constructor(
    root: string,
    readonly home: string,
    readonly env: NodeJS.ProcessEnv,
  ) {
    this.folder = storeFolder(home, root);
    this.root = toByteString(root);
    this.#info = { version: FORMAT, root };
    const git = privateGit(this.folder, env);
    this.git = (args, options) =>
      git(args, { variables: this.alternatesEnv(MIRROR, RETIRED), ...options });
  }

  path(...names: string[]): string {
    return join(this.folder, ...names);
  }

  /** A new path. It starts with this process's id, which tells when it has been abandoned. */
  tempPath(): string {
    return this.path('tmp', `${process.pid}-${randomUUID()}`);
  }

  /** Runs `work` with a new folder, and removes that afterwards. */
  async withTempFolder<T>(action: (folder: string) => Promise<T>): Promise<T> {
    const folder = this.tempPath();
    mkdirSync(folder);
    return action(folder).finally(() => rmSync(folder, { recursive: true, force: true }));
  }

  /** The variable that lets git read the objects in these folders of the store. */
  alternatesEnv(...folders: string[]): NodeJS.ProcessEnv {
    const quoted = folders.map((name) => JSON.stringify(this.path(name)));
    return { GIT_ALTERNATE_OBJECT_DIRECTORIES: quoted.join(':') };
  }

  /** Creates what is missing of the store. `upgrade` converts one of format 1. */
  async open(upgrade: () => Promise<void>): Promise<void> {
    const version = () => readStoreInfo(this.folder)?.version;
    const found = version();
    const hasContents = ['objects', 'large', MIRROR].every((name) => existsSync(this.path(name)));
    if (found === FORMAT && hasContents && this.#isPrepared) return;
    if (found !== undefined && found > FORMAT) {
      const problem = `A newer Tenon wrote the snapshots in ${this.folder}`;
      throw new TenonError('store', `${problem} (format ${found}). Upgrade Tenon.`);
    }
    // The index would claim that the files' contents are stored.
    if (!hasContents) rmSync(this.path(FILE_INDEX), { force: true });
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    for (const name of [...FOLDERS, `${MIRROR}/pack`, `${RETIRED}/pack`]) {
      mkdirSync(this.path(name), { recursive: true });
    }
    for (const [name, text] of Object.entries(GIT_FILES)) this.#ensure(name, text);
    if (found === 1) await this.locked(async () => version() === 1 && upgrade());
    this.#ensure('store.json', JSON.stringify(this.#info));
    this.#isPrepared = true;
  }

  /** Runs `work` while no other caller, in any process, holds the lock. */
  locked<T>(action: () => Promise<T>): Promise<T> {
    return this.#turns.take(() => withLock(this.path('lock'), action));
  }

  /** Replaces a file of the store in one step. */
  write(name: string, content: string | Buffer): void {
    const temporary = this.tempPath();
    try {
      writeFileSync(temporary, content);
      renameSync(temporary, this.path(name));
    } catch (error) {
      rmSync(temporary, { force: true });
      throw error;
    }
  }

  /** Nothing, if the file is missing. */
  read(name: string): string | undefined {
    return readText(this.path(name));
  }

  #ensure(name: string, text: string): void {
    if (this.read(name) !== text) this.write(name, text);
  }
}

export function readStoreInfo(folder: string): StoreInfo | undefined {
  const { version, root } = Object(parseJson(readText(join(folder, 'store.json'))));
  return typeof version === 'number' ? { version, root: String(root) } : undefined;
}

/** Nothing, if the text is missing or damaged. */
export function parseJson(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? '');
  } catch {
    return undefined;
  }
}

function readText(file: string): string | undefined {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return undefined;
  }
}
