import { runProgram } from '../../system/process-run.js';
import { MEGABYTE } from '../files/read.js';

const TIMEOUT_MS = 60_000;
const MAX_OUTPUT_BYTES = 4 * MEGABYTE;

/** Variables that would point git at another repository, as they do inside a hook. */
const REDIRECTING = /^GIT_(DIR|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|\w+_PATHSPECS)$/;

export interface Repository {
  root: string;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

type Git = (...args: string[]) => Promise<{ output: string; truncated: boolean }>;
type Setting = [key: string, value: string];

/**
 * Git for looking only. It takes no lock, fetches nothing, and starts no monitor or filter that
 * the repository configures. Diffs must also pass `--no-ext-diff` and `--no-textconv`.
 */
export async function inspectingGit(repository: Repository): Promise<Git> {
  const settings: Setting[] = [
    ['core.fsmonitor', 'false'],
    ['core.quotePath', 'false'],
  ];
  const config = await gitWith(settings, repository)('config', '--list', '--show-scope', '-z');
  if (config.truncated)
    throw new Error("This repository's git configuration is too large to check.");
  // Git has no switch for filters, so each is blanked. The user's own, such as LFS, stay.
  const filters = config.output.matchAll(/(?:^|\0)(?:local|worktree)\0(filter\.[^\n\0]*)\.\w+/g);
  for (const [, filter] of filters) {
    settings.push([`${filter}.clean`, ''], [`${filter}.process`, ''], [`${filter}.required`, '0']);
  }
  return gitWith(settings, repository);
}

function gitWith(settings: Setting[], { root, env: inherited, signal }: Repository): Git {
  const env = Object.fromEntries(
    Object.entries(inherited).filter(([key]) => !REDIRECTING.test(key)),
  );
  // Not `-c`, which cannot name a filter that has `=` in its name.
  let count = Number(env.GIT_CONFIG_COUNT ?? 0);
  for (const [key, value] of settings) {
    env[`GIT_CONFIG_KEY_${count}`] = key;
    env[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  Object.assign(env, {
    GIT_CONFIG_COUNT: String(count),
    GIT_WORK_TREE: root,
    GIT_OPTIONAL_LOCKS: '0',
    GIT_ALLOW_PROTOCOL: 'none',
  });
  const options = { cwd: root, env, signal, timeoutMs: TIMEOUT_MS, maxBytes: MAX_OUTPUT_BYTES };
  return async (...args) => {
    const { code, stdout, stderr, truncated } = await runProgram('git', args, options);
    if (code !== 0 && !truncated) throw new Error(`git ${args[0]} failed: ${stderr.trim()}`);
    return { output: stdout.toString(), truncated };
  };
}
