import { copyFileSync, statSync, utimesSync } from 'node:fs';
import { resolve } from 'node:path';
import { runProgram } from '../../system/process-run.js';
import { type Repository, settingsAsVariables } from './read-only.js';

const LIMITS = { timeoutMs: 10_000, maxBytes: 16_000 };

/**
 * Copies the index to `copy`, and returns the variables that make git use the copy. This keeps `git
 * diff` from rewriting the user's index after a file was touched. Setting
 * `diff.autoRefreshIndex=false` would too, but makes git list touched files as changed.
 */
export async function useIndexCopy(
  { root, env, signal }: Repository,
  copy: string,
): Promise<NodeJS.ProcessEnv> {
  const options = { cwd: root, env, signal, ...LIMITS };
  const { code, stdout } = await runProgram('git', ['rev-parse', '--git-path', 'index'], options);
  const index = resolve(root, stdout.toString().trimEnd());
  const stats = code === 0 && statSync(index, { throwIfNoEntry: false });
  if (!stats) return {};
  copyFileSync(index, copy);
  // Git trusts entries that are older than the index file, so the copy must not look newer.
  utimesSync(copy, stats.atime, Math.floor(stats.mtimeMs / 1000));
  // A split index would write its shared index file into the repository.
  return { GIT_INDEX_FILE: copy, ...settingsAsVariables([['core.splitIndex', 'false']], env) };
}
