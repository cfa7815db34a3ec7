// What `git status` and `git log` would tell a model at the start of a run.
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { pause } from '../../core/abort.js';
import type { GitState, GitSummary } from '../../core/project.js';
import { runProgram } from '../../system/process-run.js';
import { statIfPresent } from '../files/folders.js';
import { isInside, type Place } from '../paths.js';
import { withGitFolders } from './common-folder.js';
import { gitFolderOf, readHead } from './head.js';
import { type Repository, readOnlyVariables } from './read-only.js';

const LIMITS = { timeoutMs: 10_000, maxBytes: 16_000_000, unwatchedMs: 50 };
const MAX_CHANGES = 10;
const MAX_SUBJECT = 1_000;
/** About 10,000 files, for which `git status` takes some 20 ms. */
const LARGE_INDEX_BYTES = 1_000_000;
/** In a large repository git would compete with the launch, so the first request goes out first. */
const LARGE_DELAY_MS = 50;
/** A run that starts later than this after `prefetch` reads again. */
const PREFETCH_VALID_MS = 500;

/**
 * One shell runs all three commands, because each process that Node starts delays the launch by
 * about 2 ms. It blanks every filter, the user's too, since one may load code from the project.
 * Git must not enter a submodule either, where that repository's config would apply.
 */
const SCRIPT = `
keys=$(git config --name-only --get-regexp '^filter[.]') || [ $? = 1 ] || exit
set -f
IFS='
'
export BLANK=
for key in $keys; do
  case $key in *=*) set -- "$@" "--config-env=$key=BLANK" ;; *) set -- "$@" -c "$key=" ;; esac
done
git log -z -3 --format='%h %s' --encoding=UTF-8 --ignore-missing HEAD -- &&
  git "$@" status -z --porcelain --branch --no-renames -unormal --ignore-submodules=dirty
`;

/** As in `## main...origin/main [ahead 1, behind 2]`. A branch's name has no space and no `..`. */
const HEADER = /^## (?:No commits yet on )?([^ ]+?)(?:\.{3}([^ ]+))?(?: \[(.*)\]| \(no branch\))?$/;

/** What git leaves in its folder while an operation waits to be continued. The first that exists wins. */
const OPERATIONS = {
  'rebase-merge': 'rebase',
  'rebase-apply/applying': 'git am',
  'rebase-apply': 'rebase',
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  BISECT_LOG: 'bisect',
};

/** What git's files tell without starting git. Undefined outside git. */
export function summariseGit(root: string): GitSummary | undefined {
  const [head, folder] = [readHead(root), gitFolderOf(root)];
  if (!folder) return head;
  const operation = Object.entries(OPERATIONS).find(([file]) =>
    existsSync(join(folder, file)),
  )?.[1];
  return { ...head, ...(operation && { operation }), ...(isLarge(folder) && { isLarge: true }) };
}

function isLarge(gitFolder: string): boolean {
  return (statIfPresent(join(gitFolder, 'index'))?.size ?? 0) > LARGE_INDEX_BYTES;
}

/** Reads the state of a project's repository in the background, while a run prepares its prompt. */
export class GitStateReader {
  readonly #place: Place;
  readonly #env: NodeJS.ProcessEnv;
  readonly #closing = new AbortController();
  #isReading = false;
  #prefetchValidUntil = 0;
  /** The latest reading. It is `undefined` outside git, and if git fails or takes too long. */
  latest: Promise<GitState | undefined> = Promise.resolve(undefined);

  constructor(place: Place, env: NodeJS.ProcessEnv) {
    this.#place = place;
    this.#env = env;
  }

  /** Starts the reading for the next `refresh`, so that git works while the run is being set up. */
  prefetch(): void {
    this.refresh();
    this.#prefetchValidUntil = performance.now() + PREFETCH_VALID_MS;
  }

  /** Agents that start at the same time share one reading. */
  refresh(): void {
    const isPrefetched = performance.now() < this.#prefetchValidUntil;
    this.#prefetchValidUntil = 0;
    if (this.#isReading || isPrefetched) return;
    this.#isReading = true;
    const { root, cwd } = this.#place;
    this.latest = readGitState({ root, env: this.#env, signal: this.#closing.signal }, cwd)
      .catch(() => undefined)
      .finally(() => {
        this.#isReading = false;
      });
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.latest;
  }
}

async function readGitState(repository: Repository, cwd: string): Promise<GitState | undefined> {
  const { root, signal } = repository;
  const folder = gitFolderOf(root);
  // A `.git` from an archive may point to any other repository of the user's.
  if (!folder || !withGitFolders([root]).some((it) => isInside(it, folder))) return undefined;
  if (isLarge(folder)) await pause(LARGE_DELAY_MS, signal);
  const options = { cwd: root, env: readOnlyVariables(repository), signal, ...LIMITS };
  const { code, stdout, truncated } = await runProgram('/bin/sh', ['-c', SCRIPT], options);
  const records = stdout.toString().split('\0').slice(0, -1);
  // A commit's record starts with its hash, so it cannot pass for the header.
  const headerAt = records.findIndex((it) => it.startsWith('## '));
  if (headerAt < 0 || (code !== 0 && !truncated)) return undefined;

  const [, branch, upstream, distance] = HEADER.exec(records[headerAt] ?? '') ?? [];
  const rows = records.slice(headerAt + 1);
  const isConflict = (row: string) => Number(/^(.U|U.|AA|DD)/.test(row));
  const shown = rows.sort((a, b) => isConflict(b) - isConflict(a)).slice(0, MAX_CHANGES);
  return {
    branch: branch === 'HEAD' ? undefined : branch,
    upstream,
    distance,
    commits: records.slice(0, headerAt).map((it) => it.slice(0, MAX_SUBJECT)),
    changes: shown.map((row) => ({
      status: row.slice(0, 2),
      path: (relative(cwd, join(root, row.slice(3))) || '.') + (row.endsWith('/') ? '/' : ''),
    })),
    moreChanges: rows.length - shown.length,
  };
}
