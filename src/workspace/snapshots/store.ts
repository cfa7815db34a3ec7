import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TenonError } from '../../core/errors.js';
import { Mutex } from '../../core/mutex.js';
import { toByteString } from '../byte-string.js';
import type { BytePath } from './byte-path.js';
import { withLock } from './lock.js';
import { type Git, privateGit } from './run-git.js';
import { storeFolder } from './store-folder.js';

const FORMAT = 2;

/** The store's other object folders. See docs/undo-internals.md. */
export const MIRROR = 'mirror';
export const RETIRED = 'retired';

export const FILE_INDEX = 'files.jsonl';
/** A marker file that exists while the mirror may contain hard links. */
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
  // This file overrides the project's .gitattributes, so git converts no content.
  'info/attributes': '* -text -eol -filter -ident -working-tree-encoding\n',
};

export interface StoreInfo {
  version: number;
  root: string;
}

/** A project's private git directory in Tenon's home. It holds contents, but no commits or refs. */
export class SnapshotStore {
  readonly folder: string;
  readonly root: BytePath;
  /** Git on this store. It can also read the mirrored objects of the user's repositories. */
  readonly git: Git;
  /** Roughly how many bytes this process has added since `collectGarbageIfDue` last reset it. */
  growth = 0;
  readonly #info: StoreInfo;
  /** Keeps callers in this process in order, which the file lock alone would not. */
  readonly #mutex = new Mutex();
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

  /** A new temporary path. Its name starts with the process id, so orphans can be recognised. */
  tempPath(): string {
    return this.path('tmp', `${process.pid}-${randomUUID()}`);
  }

  /** Runs `action` with a new temporary folder, and removes the folder afterwards. */
  async withTempFolder<T>(action: (folder: string) => Promise<T>): Promise<T> {
    const folder = this.tempPath();
    mkdirSync(folder);
    return action(folder).finally(() => rmSync(folder, { recursive: true, force: true }));
  }

  /** The environment variable that lets git read objects from these folders of the store. */
  alternatesEnv(...folders: string[]): NodeJS.ProcessEnv {
    const quoted = folders.map((name) => JSON.stringify(this.path(name)));
    return { GIT_ALTERNATE_OBJECT_DIRECTORIES: quoted.join(':') };
  }

  /** Creates the store, or any missing piece of it. `upgrade` converts a store of format 1. */
  async open(upgrade: () => Promise<void>): Promise<void> {
    const version = () => readStoreInfo(this.folder)?.version;
    const found = version();
    const hasContents = ['objects', 'large', MIRROR].every((name) => existsSync(this.path(name)));
    if (found === FORMAT && hasContents && this.#isPrepared) return;
    if (found !== undefined && found > FORMAT) {
      const problem = `A newer Tenon wrote the snapshots in ${this.folder}`;
      throw new TenonError('store', `${problem} (format ${found}). Upgrade Tenon.`);
    }
    // If the contents are gone, the index must go too, since it says that they are stored.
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

  /** Runs `action` while holding the store's lock, which excludes all processes. */
  locked<T>(action: () => Promise<T>): Promise<T> {
    return this.#mutex.runExclusive(() => withLock(this.path('lock'), action));
  }

  /** Replaces a file of the store atomically. */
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

  /** Returns undefined if the file is missing or unreadable. */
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

/** Returns undefined if the text is missing or not valid JSON. */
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
