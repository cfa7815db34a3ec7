// The changes that a hosted run made on another machine, which this machine's change log lacks.
import { join, relative } from 'node:path';
import { runProgram } from '../../system/process-run.js';
import type { ProjectEnvironment } from '../environment.js';
import type { Original, Originals } from '../undo/originals.js';

const MAX_FILES = 500;

export interface EarlierChanges {
  runId: string;
  /** Relative to the project's root. */
  files: readonly string[];
  /** For each repository's folder, the commit that the changes were made on. */
  bases: readonly { folder: string; commit: string }[];
}

/** Reads the files' earlier contents from git. Omits a file that git cannot provide. */
export async function originalsInGit(
  { place, env }: ProjectEnvironment,
  { files, bases }: EarlierChanges,
): Promise<Originals> {
  const originals = new Map<string, Original | undefined>();
  for (const { folder, commit } of files.length <= MAX_FILES ? bases : []) {
    const options = { cwd: join(place.root, folder), env, timeoutMs: 60_000, maxBytes: 50_000_000 };
    const git = (...args: string[]) => runProgram('git', ['--literal-pathspecs', ...args], options);
    for (const file of files) {
      const name = relative(folder, file);
      const listed = name.startsWith('../') ? undefined : await git('ls-tree', commit, '--', name);
      if (listed?.code !== 0) continue;
      const [, mode, id] = /^(\d+) blob (\w+)/.exec(listed.stdout.toString()) ?? [];
      const content = id ? await git('cat-file', 'blob', id) : undefined;
      if (!content) originals.set(file, undefined);
      else if (content.code === 0) {
        const kind = { mode: mode === '100755' ? 0o755 : 0o644, isLink: mode === '120000' };
        originals.set(file, { bytes: content.stdout, ...kind });
      }
    }
  }
  return originals;
}
