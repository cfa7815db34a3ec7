import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { runProgram } from '../../system/process-run.js';
import { moveAway, regainAccess } from '../sandbox/guarded-paths.js';
import type { Repository } from './inspect.js';

/** What `git init`, `git clone` and naming an author write. None of it can start a program. */
const HARMLESS = new RegExp(
  '^(core\\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|' +
    'symlinks|autocrlf)|extensions\\.(objectformat|refstorage)|user\\.(name|email)|' +
    'remote\\..*\\.(url|fetch|tagopt)|branch\\..*\\.(remote|merge))$',
);

/**
 * A repository can be protected only once it exists. This takes the hooks and the unusual settings
 * out of one that a sandboxed command has just made, and says what it did.
 */
export async function disarmRepository(
  { root, env }: Repository,
  quarantine: string,
): Promise<string[]> {
  const dotGit = join(root, '.git');
  const stats = lstatSync(dotGit, { throwIfNoEntry: false });
  if (!stats) return [];
  const moved = (path: string) =>
    `A command may not set ${path}, so it is now ${moveAway(path, quarantine)}.`;
  if (!stats.isDirectory()) return [moved(dotGit)];

  regainAccess(dotGit);
  const [hooks, config] = [join(dotGit, 'hooks'), join(dotGit, 'config')];
  const options = { cwd: '/', env, timeoutMs: 10_000, maxBytes: 1_000_000 };
  const list = ['config', '--file', config, '--list', '--name-only'];
  const isPlain = lstatSync(config, { throwIfNoEntry: false })?.isFile();
  const listed = isPlain ? await runProgram('git', list, options) : undefined;
  const keys = String(listed?.stdout).split('\n').filter(Boolean);
  const isHarmless =
    listed?.code === 0 && !listed.truncated && keys.every((it) => HARMLESS.test(it));
  return [
    ...(holdsOnlySamples(hooks) ? [] : [hooks]),
    ...(isHarmless ? [] : [config]),
    join(dotGit, 'commondir'),
  ]
    .filter((path) => lstatSync(path, { throwIfNoEntry: false }))
    .map(moved);
}

function holdsOnlySamples(hooks: string): boolean {
  try {
    return (
      lstatSync(hooks).isDirectory() && readdirSync(hooks).every((it) => it.endsWith('.sample'))
    );
  } catch {
    return false;
  }
}
