import {
  accessSync,
  chmodSync,
  constants,
  lstatSync,
  mkdirSync,
  readlinkSync,
  renameSync,
  symlinkSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { hasCode } from '../files/file-error.js';

/**
 * Linux protects a path by mounting over it, which takes a file or folder to mount on. A
 * placeholder would break `git add -A` or `git clone URL .`, so a protected path that is missing,
 * or is a link, is watched instead, and whatever a command puts there is moved away.
 */
export interface Guarded {
  paths: { path: string; linkTo?: string }[];
  /** Where intruders go. Nothing is deleted, since the user may have made it at the same time. */
  quarantine: string;
}

/** What stands at a path now: a value that changes when it appears, goes or is replaced. */
export function identityOf(path: string): string | undefined {
  try {
    const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
    // An inode's number can be reused at once. Its birth time cannot.
    return stats && `${stats.ino} ${stats.birthtimeNs}`;
  } catch {
    return undefined;
  }
}

export function linkTarget(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}

export function isIntact({ path, linkTo }: Guarded['paths'][number]): boolean {
  regainAccess(dirname(path), constants.X_OK);
  return linkTo ? linkTarget(path) === linkTo : !identityOf(path);
}

/** A command can hide or shield what it has made with `chmod`. This takes that back. */
export function regainAccess(folder: string, needed = constants.W_OK | constants.X_OK): void {
  try {
    accessSync(folder, needed);
  } catch (error) {
    if (!hasCode(error, 'EACCES') || folder === dirname(folder)) return;
    regainAccess(dirname(folder), constants.X_OK);
    const stats = lstatSync(folder, { throwIfNoEntry: false });
    const isOurs = stats?.isDirectory() && stats.uid === process.geteuid?.();
    if (stats && isOurs) chmodSync(folder, stats.mode | 0o700);
  }
}

/** Puts each guarded path back as it was, and says what it did. */
export function revertIntrusions({ paths, quarantine }: Guarded): string[] {
  return paths.flatMap(({ path, linkTo }) => {
    if (isIntact({ path, linkTo })) return [];
    // Through a link in a parent's place, the path could be any file of the user's.
    const intruder = firstLinkOn(dirname(path)) ?? path;
    regainAccess(dirname(intruder));
    const moved = identityOf(intruder) && moveAway(intruder, quarantine);
    if (linkTo && intruder === path) symlinkSync(linkTo, path);
    return `${path} is protected, so ${moved ? `what was put there is now ${moved}` : 'it is back'}.`;
  });
}

function firstLinkOn(path: string): string | undefined {
  if (path === dirname(path)) return undefined;
  return firstLinkOn(dirname(path)) ?? (linkTarget(path) && path);
}

export function moveAway(path: string, quarantine: string): string {
  const name = `${basename(path)}.blocked-${process.hrtime.bigint().toString(36)}`;
  try {
    mkdirSync(quarantine, { recursive: true, mode: 0o700 });
    renameSync(path, join(quarantine, name));
    return join(quarantine, name);
  } catch {
    // The quarantine is on another file system. Under another name the file is harmless too.
    renameSync(path, join(dirname(path), name));
    return join(dirname(path), name);
  }
}
