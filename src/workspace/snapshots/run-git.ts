import { runProgram } from '../../system/process-run.js';
import { MEGABYTE } from '../files/read.js';

const LIMITS = { timeoutMs: 120_000, maxBytes: 256 * MEGABYTE };

/** Every other variable of git's could point it at another repository, or add settings. */
const KEPT = /^(?!GIT_)|^GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$/;

export interface GitOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Added to `env`. */
  variables: NodeJS.ProcessEnv;
  input?: Iterable<Buffer>;
}

/** Gives git's output with one character for each byte. Rejects unless git succeeds. */
export async function runGit(args: readonly string[], options: GitOptions): Promise<string> {
  const { cwd, variables, input } = options;
  const inherited = Object.entries(options.env).filter(([name]) => KEPT.test(name));
  const env = { ...Object.fromEntries(inherited), LC_ALL: 'C', ...variables };
  const result = await runProgram('git', args, { cwd, env, input, ...LIMITS });
  if (result.code === 0 && !result.truncated) return result.stdout.toString('latin1');
  const [reason] = result.stderr.trim().split('\n');
  throw new Error(`git ${args[0]} failed: ${reason || 'it was stopped'}.`);
}
