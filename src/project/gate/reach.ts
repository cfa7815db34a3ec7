import { basename, isAbsolute, resolve } from 'node:path';
import { type FileFinder, followPath } from '../../workspace/commands/file-finder.js';
import { isPresent } from '../../workspace/files/folders.js';
import { isFolder, isInside, realPath, showPath } from '../../workspace/paths.js';
import { isOpen, judgeShared, protectedName } from './file-access.js';
import type { Argument } from './options.js';
import { isSecretFile, isUnsearchable } from './secrets.js';
import type { Route } from './shell-parts.js';
import type { ShellWord } from './shell-words.js';
import type { Situation } from './verdict.js';

/**
 * What a command may touch without asking, from one folder: the project and the added folders.
 * A check that fails throws its reason, so one that fails unexpectedly also lets nothing pass.
 */
export class Reach {
  private constructor(
    readonly folder: string,
    readonly situation: Situation,
    private readonly finder: FileFinder,
  ) {}

  /** Follows `cd` commands from the real path `start`. */
  static after(route: Route, start: string, situation: Situation, finder: FileFinder): Reach {
    let named = start;
    let real = start;
    for (const { kind, value } of route) {
      named = resolve(named, value);
      real = followPath(real, value);
      // After a link, `cd ..` may go back along the name or along the target.
      if (kind !== 'literal' || realPath(start, named) !== real) {
        throw new Error('it is unclear which folder it runs in');
      }
    }
    // `full` opens every file to the file tools, but makes no more commands plainly read-only.
    const { policy } = situation;
    const permissions = policy.permissions === 'full' ? 'workspace' : policy.permissions;
    return new Reach(real, { ...situation, policy: { ...policy, permissions } }, finder).enter('.');
  }

  enter(path: string): Reach {
    const real = followPath(this.folder, path);
    this.checkName(real);
    return new Reach(real, this.situation, this.finder);
  }

  expand({ kind, value }: ShellWord): Argument {
    if (kind === 'dynamic') throw new Error(`the value of ${value} is not known`);
    const matches = kind === 'glob' ? this.finder.expand(this.folder, value) : [];
    if (matches.some((match) => match.startsWith('-'))) {
      throw new Error(`${value} matches a file that looks like an option`);
    }
    return { value, matches };
  }

  /** The command learns that the file exists, and no more than `ls` would. */
  checkName(path: string): void {
    const real = followPath(this.folder, path);
    if (!isOpen(real, this.situation)) {
      throw new Error(`${path} is outside the project`);
    }
  }

  checkContents(path: string): void {
    if (path === '/dev/null') return;
    this.checkName(path);
    if (isSecretFile(path) || isSecretFile(followPath(this.folder, path))) {
      throw new Error(`${path} may hold secrets`);
    }
  }

  /** The command prints from every file below `path` that `isSearched`. */
  checkTree(path: string, isSearched = (_file: string) => true): void {
    this.checkContents(path);
    const { place } = this.situation;
    for (const file of this.filesBelow(path)) {
      if (isSearched(file) && isUnsearchable(file)) {
        throw new Error(`it would search ${showPath(place, file)}, which the search tool skips`);
      }
    }
  }

  checkWrite(path: string): void {
    const names = [resolve(this.folder, path), followPath(this.folder, path)] as const;
    const isShared = this.situation.folders.some((folder) => isInside(folder, names[1]));
    if (!isShared || judgeShared('write', ...names, this.situation).decision !== 'allow') {
      throw new Error(`it writes to ${path}`);
    }
  }

  /** An allowed program changes the path. Its rule stands in for the approval that `ask` needs. */
  checkChange(path: string): void {
    if (path === '/dev/null') return;
    this.checkContents(path);
    const paths = [resolve(this.folder, path), followPath(this.folder, path)];
    const name = paths.map((each) => protectedName(this.situation.place.root, each)).find(Boolean);
    if (name) throw new Error(`it changes ${name}`);
  }

  checkChangeBelow(path: string): void {
    this.checkChange(path);
    // Packages bring keys for their tests, and can be installed again.
    if (basename(path) === 'node_modules') return;
    const { place } = this.situation;
    for (const file of this.filesBelow(path)) {
      if (isSecretFile(file) || protectedName(place.root, file)) {
        throw new Error(`it changes ${showPath(place, file)}`);
      }
    }
  }

  exists(path: string): boolean {
    return isPresent(isAbsolute(path) ? path : `${this.folder}/${path}`);
  }

  isFolder(path: string): boolean {
    return isFolder(followPath(this.folder, path));
  }

  private filesBelow(path: string): Iterable<string> {
    const { place, home } = this.situation;
    const real = followPath(this.folder, path);
    if (isInside(real, realPath(place.cwd, home))) throw new Error(`${path} holds Tenon's folder`);
    return this.finder.filesBelow(real);
  }
}
