// Compares the files of a repository, as the snapshot has them, with what git has staged.
import { copyFileSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fromByteString } from '../byte-string.js';
import { lstatIfPresent } from '../files/folders.js';
import { type BytePath, below, childOf, isWithin, onDisk, upFrom } from './byte-path.js';
import { type Entry, type FileIndex, isOmitted } from './file-index.js';
import { isNeverRecorded } from './left-out.js';
import { fromList, type Git, toList } from './run-git.js';

const RULES = /(^|\/)\.git(ignore|attributes|\/info\/\w+)$/;

/** Where a repository notes what an environment's setup has made, and will make again. */
export const SETUP = {
  /** Trees of the files that git does not ignore. */
  before: 'refs/tenon/before-setup',
  after: 'refs/tenon/after-setup',
  /** The untracked files and folders that it added, ignored ones too, one on each line. */
  added: '.git/tenon-added',
};

export interface UnstagedFile {
  name: string;
  entry: Entry;
  /** `MODE ID`, as git would commit it. Nothing, if git ignores the file. */
  inGit?: string;
}

/** Names are relative to the repository's folder. What setup has made is in none of the lists. */
export interface Comparison {
  /** The tree of what is staged. */
  staged: string;
  files: UnstagedFile[];
  removed: string[];
  /** What the snapshot lacks, although git does not ignore it. */
  missing: string[];
}

interface Setting {
  folder: BytePath;
  index: FileIndex;
  /** Git on the store, and on the repository. Both write their objects to `scratch`. */
  git: Git;
  repository: Git;
  scratch: string;
}

/** It looks only at the files that differed the last time, and those that have changed since. */
export class Unstaged {
  readonly #setting: Setting;
  #suspects = new Set<string>();
  /** Every file has to be compared again. */
  #isStale = true;
  #hasAttributes = false;
  /** The entries are `MODE ID` by name. A `key` tells whether they have to be read again. */
  #staged = { key: '', listing: '', tree: '', entries: new Map<string, string>() };
  #setup = { key: '', entries: new Map<string, string>(), added: new Set<string>() };

  constructor(setting: Setting) {
    this.#setting = setting;
  }

  noteChange(name: string): void {
    if (RULES.test(name)) this.#isStale = true;
    if (/(^|\/|\.git)attributes$/.test(name)) this.#hasAttributes = true;
    if (!isWithin('.git', name)) this.#suspects.add(name);
  }

  /** If the repository has no index, the commit `tip` counts as staged. */
  async compare(tip: string): Promise<Comparison> {
    const { folder, index } = this.#setting;
    await Promise.all([this.#readStaged(tip), this.#readSetup()]);
    if (this.#isStale) {
      for (const name of this.#staged.entries.keys()) this.noteChange(name);
      for (const [path] of index.entries()) {
        if (path !== folder && isWithin(folder, path)) this.noteChange(below(folder, path));
      }
      this.#isStale = false;
    }
    const { files, removed, omitted } = this.#sortSuspects();
    // A folder may be ignored by a .gitignore inside it, so git is asked about a file in there.
    const probeOf = (name: string) => (this.#isFolder(name) ? `${name}/file` : name);
    const untracked = files.map(({ name }) => name).filter((it) => !this.#staged.entries.has(it));
    const [ignored] = await Promise.all([
      this.#ignoredAmong([...untracked, ...omitted.map(probeOf)]),
      this.#convert(files),
    ]);
    const isOwn = ({ name, inGit }: UnstagedFile): boolean =>
      ignored.has(name)
        ? !this.#isAddedBySetup(name)
        : ![this.#staged, this.#setup].some(({ entries }) => entries.get(name) === inGit);
    for (const file of files) if (!isOwn(file)) this.#suspects.delete(file.name);
    return {
      staged: this.#staged.tree,
      files: files
        .filter(isOwn)
        .map((file) => (ignored.has(file.name) ? { ...file, inGit: undefined } : file)),
      removed,
      missing: omitted.filter((it) => !ignored.has(probeOf(it)) && !this.#isAddedBySetup(it)),
    };
  }

  /** Forgets those that are as they were staged. */
  #sortSuspects(): { files: UnstagedFile[]; removed: string[]; omitted: string[] } {
    const files: UnstagedFile[] = [];
    const [removed, omitted] = [new Set<string>(), new Set<string>()];
    for (const name of this.#suspects) {
      const staged = this.#staged.entries.get(name);
      const [reached, entry] = this.#follow(name, staged === undefined);
      const isHere = reached === name;
      const inGit = isHere && entry?.id && `${gitModeOf(entry)} ${entry.id}`;
      // The snapshot has no id for a submodule, nor for a file that is named like one of git's
      // objects.
      const hasNoId = isHere && (staged?.startsWith('160000') || entry?.kind === 'object');
      const isGone = !inGit && !hasNoId && !isNeverRecorded(`/${reached}`);
      if (entry && inGit && inGit !== staged) files.push({ name, entry, inGit });
      else if (entry && (isOmitted(entry.kind) || this.#isRepository(reached, entry)))
        omitted.add(reached);
      else if (hasNoId && !staged) omitted.add(name);
      else if (staged && isGone && this.#setup.entries.get(name) !== '') removed.add(reached);
      else this.#suspects.delete(name);
    }
    return { files, removed: [...removed], omitted: [...omitted] };
  }

  /** Goes down the path for as long as it leads through folders. Gives where it got to. */
  #follow(name: string, stopsAtRepository: boolean): [string, Entry | undefined] {
    const { folder, index } = this.#setting;
    for (let end = name.indexOf('/'); ; end = name.indexOf('/', end + 1)) {
      const reached = end < 0 ? name : name.slice(0, end);
      const entry = index.get(childOf(folder, reached));
      const stops = stopsAtRepository && entry && this.#isRepository(reached, entry);
      if (end < 0 || entry?.kind !== 'folder' || stops) return [reached, entry];
    }
  }

  #isRepository(name: string, { kind }: Entry): boolean {
    const { folder, index } = this.#setting;
    return kind === 'folder' && index.get(`${folder}/${name}/.git`) !== undefined;
  }

  #isFolder(name: string): boolean {
    return Boolean(lstatIfPresent(onDisk(childOf(this.#setting.folder, name)))?.isDirectory());
  }

  /** What only setup's change to a .gitignore hides would come back unhidden, so it counts too. */
  #isAddedBySetup(name: string): boolean {
    const { added, entries } = this.#setup;
    return [...upFrom(`/${name}`)].some(
      (path) => added.has(path) || entries.has(childOf(path, '.gitignore').slice(1)),
    );
  }

  async #ignoredAmong(names: string[]): Promise<Set<string>> {
    if (names.length === 0) return new Set();
    const workTree = fromByteString(this.#setting.folder);
    const exclude = ['-c', `core.excludesFile=${workTree}/.git/info/exclude`];
    const paths = names.map((name) => `./${name}`);
    const listed = await this.#setting.git(
      [...exclude, 'check-ignore', '--no-index', '-z', '--stdin'],
      { workTree, input: toList(paths, '\0'), accepts: (code) => code === 1 },
    );
    return new Set(fromList(listed, '\0').map((path) => path.slice(2)));
  }

  /** With attributes such as `eol=crlf`, git commits other bytes than a file has. */
  async #convert(files: UnstagedFile[]): Promise<void> {
    const plain = files.filter(({ entry }) => this.#hasAttributes && entry.kind === 'file');
    if (plain.length === 0) return;
    const input = toList(plain.map(({ name }) => quoted(name)));
    const ids = await this.#setting
      .repository(['hash-object', '-w', '--stdin-paths'], { input })
      .then(fromList, () => []);
    for (const [n, file] of plain.entries()) {
      file.inGit = `${gitModeOf(file.entry)} ${ids[n] ?? file.entry.id}`;
    }
  }

  async #readStaged(tip: string): Promise<void> {
    const { folder, index, scratch } = this.#setting;
    const hasIndex = index.repositories.has(`${folder}/.git`);
    const own = hasIndex ? index.get(`${folder}/.git/index`)?.id : undefined;
    if (this.#staged.key === (own ?? tip)) return;
    const git = own ? this.#setting.repository : this.#setting.git;
    const copy = { index: join(scratch, 'index') };
    rmSync(copy.index, { force: true });
    if (own) copyFileSync(onDisk(`${folder}/.git/index`), copy.index);
    else await git(['read-tree', tip], copy);
    const listing = await git(['ls-files', '-z', '-t', '--stage'], copy);
    this.#staged.key = own ?? tip;
    if (listing === this.#staged.listing && this.#staged.tree) return;

    const [entries, resolved] = [new Map<string, string>(), new Map<string, string>()];
    const rows = listing.matchAll(/(\S) (\d+ \w+) (\d)\t([^\0]*)\0/g);
    for (const [, tag, entry = '', stage, name = ''] of rows) {
      // A tree cannot hold a conflict, so the last side up to ours, which is 2, stands for it.
      if (stage === '3' && resolved.has(name)) continue;
      if (stage !== '0') resolved.set(name, `${entry}\t${name}`);
      // A file that a sparse checkout leaves out has not been removed.
      if (tag !== 'S') entries.set(name, entry);
    }
    if (resolved.size > 0) {
      const input = toList(resolved.values(), '\0');
      await git(['update-index', '-z', '--index-info'], { ...copy, input });
    }
    const tree = (await git(['write-tree'], copy)).trim();
    this.#staged = { ...this.#staged, listing, tree, entries };
    this.#isStale = true;
  }

  /** A file that setup removed has an empty entry. */
  async #readSetup(): Promise<void> {
    const { folder, index, git } = this.#setting;
    const refs = index.repositories.get(`${folder}/.git`);
    const [before, after] = [refs?.get(SETUP.before), refs?.get(SETUP.after)];
    const list = childOf(folder, SETUP.added);
    const key = `${before} ${after} ${index.get(list)?.id}`;
    if (key === this.#setup.key) return;
    const raw = before && after ? await git(['diff-tree', '-r', '-z', before, after]) : '';
    const entries = Array.from(
      raw.matchAll(/:\d+ (\d+) \w+ (\w+) (\w)\0([^\0]*)\0/g),
      ([, mode, id, status, name = '']) => [name, status === 'D' ? '' : `${mode} ${id}`] as const,
    );
    // An earlier release kept no list, so its setup may have added anything.
    const unknown = before ? '/\n' : '';
    const text = index.get(list)?.kind === 'file' ? readFileSync(onDisk(list), 'latin1') : unknown;
    const added = fromList(text).map((line) => `/${line.replace(/\/$/, '')}`);
    this.#setup = { key, entries: new Map(entries), added: new Set(added) };
    this.#isStale = true;
  }
}

function gitModeOf({ kind, mode }: Entry): string {
  if (kind === 'link') return '120000';
  return mode & 0o100 ? '100755' : '100644';
}

/** A path as git reads it from a line of its input. */
export function quoted(name: string): string {
  return `"${name.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
}
