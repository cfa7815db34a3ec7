// Predicts what a read-only git command would run or print, so that the gate can decide on it.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { GitError, type ReadOnlyGit } from './read-only.js';

const NOTHING_TO_SHOW =
  /^\w+: (ambiguous argument|bad revision|invalid object|path '|not a git repo|your current branch)/i;

/** Settings that name a program, each with the git subcommands that may run it. */
const PROGRAMS: [key: RegExp, actions: RegExp][] = [
  [/^(core\.fsmonitor|hook\..*\.command)$/s, /./],
  [/^(filter\..*\.(clean|smudge|process)|lfs\.extension\..*)$/s, /^(status|diff|blame|ls-files)$/],
  [/^diff\.(external|.*\.(command|textconv))$/s, /^(diff|show|log|blame)$/],
  [/^gpg\.(.*\.)?program$/s, /^(show|log)$/],
];
/** A partial clone fetches missing objects on demand, which runs the programs in `FETCHING`. */
const PARTIAL_CLONE = /^(extensions\.partialclone|remote\..*\.(promisor|partialclonefilter))$/s;
const FETCHING =
  /^(core\.(sshcommand|gitproxy|askpass)|remote\..*\.(uploadpack|vcs)|credential\..*helper|protocol\..*allow)$/s;

/** The repository's setting or hook, if any, that would make this subcommand run a program. */
export async function programRunBy(
  { run, ownSettings }: ReadOnlyGit,
  root: string,
  action: string,
): Promise<string | undefined> {
  const isPartial = ownSettings.some(([key]) => PARTIAL_CLONE.test(key));
  const setting = ownSettings.find(([key, value]) => {
    if (/^(|true|false)$/.test(value)) return false;
    if (isPartial && FETCHING.test(key)) return true;
    return PROGRAMS.some(([keys, actions]) => keys.test(key) && actions.test(action));
  });
  if (setting || action !== 'diff') return setting?.[0];
  // `git diff` may refresh the index, which runs this hook. Outside a repository there is none.
  const hook = await run('rev-parse', '--git-path', 'hooks/post-index-change').catch(
    unlessGitError,
  );
  return hook && existsSync(resolve(root, hook.output.trimEnd())) ? 'post-index-change' : undefined;
}

/** Whether git resolves every word to an object. It may treat any other word as a path. */
export async function areObjects(
  { run }: ReadOnlyGit,
  folder: string,
  words: string[],
): Promise<boolean> {
  return Boolean(await run('-C', folder, 'rev-parse', ...words, '--').catch(unlessGitError));
}

/** The words in the file names that `git diff`, `log` or `show` would print patches for. */
export async function namesInPatch(
  { run }: ReadOnlyGit,
  folder: string,
  action: string,
  args: string[],
): Promise<string[]> {
  const namesOnly = ['--name-status', '-z', '--format=', '--no-ext-diff', '--no-textconv'];
  try {
    const { output, truncated } = await run('-C', folder, action, ...namesOnly, ...args);
    if (truncated) throw new Error('it shows too many files');
    return output.split(/[\0\s]/);
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    // Let the command run and fail in the same way, which tells the model more than a refusal.
    if (NOTHING_TO_SHOW.test(error.stderr)) return [];
    throw new Error(`git says "${error.stderr.split('\n')[0]}"`);
  }
}

function unlessGitError(error: unknown): undefined {
  if (!(error instanceof GitError)) throw error;
}
