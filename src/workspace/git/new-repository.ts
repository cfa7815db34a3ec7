import { constants, copyFileSync, lstatSync, readdirSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { runProgram } from '../../system/process-run.js';
import { moveAway, regainAccess } from '../sandbox/guarded-paths.js';
import type { Repository } from './inspect.js';
import { submodulesOf } from './layout.js';

/** What cloning, and setting a repository up, usually write. None of it can start a program. */
const HARMLESS = [
  /^core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode)$/,
  /^(core\.(symlinks|autocrlf|eol)|extensions\.(objectformat|refstorage)|user\.(name|email))$/,
  /^(remote\..*\.(url|fetch|tagopt)|branch\..*\.(remote|merge|rebase)|submodule\.(.*\.)?(active|url))$/,
  /^(pull\.(rebase|ff)|push\.(default|autosetupremote)|fetch\.prune|init\.defaultbranch)$/,
];

/**
 * A repository can be protected only once it exists. This takes the hooks and the unusual settings
 * out of one that a sandboxed command has just made, and says what it did.
 */
export async function disarmRepository(
  { root, env }: Repository,
  quarantine: string,
): Promise<string[]> {
  const dotGit = join(root, '.git');
  const move = (path: string): string[] =>
    look(path)
      ? [`A command may not set ${path}, so it is now ${moveAway(path, quarantine)}.`]
      : [];
  if (!look(dotGit)?.isDirectory()) return move(dotGit);

  async function vetConfig(folder: string): Promise<string[]> {
    const file = join(folder, 'config');
    const options = { cwd: '/', env, timeoutMs: 10_000, maxBytes: 100_000 };
    const config = (...args: string[]) =>
      runProgram('git', ['config', '--file', file, ...args], options);
    const listed = look(file)?.isFile() ? await config('--list', '--name-only') : undefined;
    if (listed?.code !== 0 || listed.truncated) return move(file);
    const isHarmless = (key: string): boolean =>
      HARMLESS.some((it) => it.test(key)) || (key === 'core.worktree' && folder !== dotGit);
    const keys = [...new Set(String(listed.stdout).split('\n'))].filter(
      (it) => it && !isHarmless(it),
    );
    if (keys.length === 0) return [];

    copyFileSync(file, `${file}.whole`, constants.COPYFILE_EXCL);
    const kept = moveAway(`${file}.whole`, quarantine);
    for (const key of keys) if ((await config('--unset-all', key)).code !== 0) return move(file);
    return [`A command may not set git's ${keys.join(', ')}. The config as it was is now ${kept}.`];
  }

  regainAccess(dotGit);
  const lines: string[] = [];
  for (const folder of [dotGit, ...submodulesOf(dotGit)]) {
    regainAccess(folder);
    const hooks = join(folder, 'hooks');
    if (!holdsOnlySamples(hooks)) lines.push(...move(hooks));
    lines.push(...move(join(folder, 'commondir')));
    lines.push(...(await vetConfig(folder).catch(() => move(join(folder, 'config')))));
  }
  return lines;
}

function look(path: string): Stats | undefined {
  return lstatSync(path, { throwIfNoEntry: false });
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
