// Shares out what one look at the project has found among the steps that were under way.
import { groupBy } from '../../workspace/group-by.js';
import { type BytePath, below, isWithin } from '../../workspace/snapshots/byte-path.js';
import { databaseOf, isOpen } from '../../workspace/snapshots/databases.js';
import { CLOCK_LAG_MS, type Difference } from '../../workspace/snapshots/difference.js';
import { roleOf, worktreeOf } from '../../workspace/snapshots/git-layout.js';
import { workTreeOf } from '../../workspace/snapshots/refs.js';
import type { Change } from '../../workspace/snapshots/version.js';
import type { WorkTrees } from '../../workspace/snapshots/work-trees.js';
import { checksOutFiles, claimsPath, claimsRef } from './claims.js';
import type { StepLine } from './log-format.js';
import type { Step } from './open-steps.js';

const MAX_REVISIONS = 8;

/** A change that no step was there to make is the user's, and is left out. */
export function attribute(
  { files, refs, gaps, times, silent, births }: Difference,
  open: readonly Step[],
  ended: readonly Step[],
): Map<Step, StepLine> {
  const lines = new Map<Step, StepLine>();
  const lineFor = (step: Step): StepLine => {
    const line = lines.get(step) ?? lineOf(step);
    lines.set(step, line);
    return line;
  };
  // A file tool records its own changes.
  const reserved = new Set(open.flatMap(({ paths = [] }) => paths.map(({ path }) => path)));
  const stepsAt = (path: BytePath): readonly Step[] => {
    const time = (silent.has(path) && times.get(path)) || 0;
    const earlier = ended.filter((it) => it.began - CLOCK_LAG_MS < time && time <= (it.ended ?? 0));
    const steps = earlier.length > 0 ? earlier : open;
    return reserved.has(path)
      ? []
      : steps.filter((it) => it.roots.some((root) => isWithin(root, path)));
  };
  // Git does not remove a repository, so running it says nothing about who did.
  const removed = new Set(
    refs.flatMap((it) => (it.name === 'HEAD' && !it.after ? it.repository : [])),
  );
  const worksOn = (repository: BytePath) => (step: Step) =>
    removed.has(repository)
      ? step.claims.files.some((path) => isWithin(path, repository))
      : step.claims.gitWords.length > 0;

  for (const change of files) {
    const names = change.repository
      ? worksOn(change.repository)
      : (it: Step) => claimsPath(it.claims, change.path);
    const { steps, isShared } = likeliest(stepsAt(change.path), names);
    for (const step of steps) {
      const isMovedIn =
        (births.get(change.path) || Infinity) < step.began - CLOCK_LAG_MS || undefined;
      lineFor(step).files.push({
        ...change,
        isNamed: names(step) || undefined,
        isShared: isShared || isOfOtherWorktree(step, change.repository, headOfIndex(change)),
        at: times.get(change.path),
        isMovedIn,
        isInUse: isInUse(change),
      });
    }
  }
  for (const { head, ...change } of refs) {
    const { steps, isShared } = likeliest(stepsAt(change.repository), worksOn(change.repository));
    for (const step of steps) {
      const isNamed = claimsRef(step.claims, change) || undefined;
      const isOthers =
        !isNamed && change.before ? isOfOtherWorktree(step, change.repository, head) : undefined;
      lineFor(step).refs.push({ ...change, isNamed, isShared: isShared || isOthers });
    }
  }
  for (const gap of gaps) {
    for (const step of likeliest(stepsAt(gap.path), () => false).steps)
      lineFor(step).gaps.push(gap);
  }
  return lines;
}

function isInUse({ path, after }: Change): true | undefined {
  const database = after && databaseOf(path);
  return database && isOpen(database) !== 'no' ? true : undefined;
}

/**
 * Whoever works in another worktree of the repository has a store of their own, and so no step
 * here.
 */
function isOfOtherWorktree(
  { roots }: Step,
  repository?: BytePath,
  head?: string,
): true | undefined {
  if (!repository || !head || (head === 'HEAD' && !roots.includes(repository))) return undefined;
  const workTree = workTreeOf(repository, head);
  const isSubmodule = head === 'HEAD' && repository.includes('/.git/modules/');
  return isSubmodule || roots.some((root) => isWithin(root, workTree)) ? undefined : true;
}

function headOfIndex({ path, repository, before, after }: Change): string | undefined {
  const name = repository && before && after ? below(repository, path) : '';
  return roleOf(name) === 'index' ? `${worktreeOf(name)}HEAD` : undefined;
}

/**
 * Marks the files that a slow git command seems to have checked out. Git still has what they hold.
 */
export async function noteCheckouts(
  step: Step,
  line: StepLine,
  workTrees: WorkTrees,
): Promise<void> {
  if (!checksOutFiles(step.claims) || line.isQuick) return;
  const files = line.files.filter(({ repository, after }) => !repository && after?.id);
  // HEAD and the index change last, so until then the files are those of a revision that it names.
  const named = step.claims.gitWords.filter((word) => /^\w[\w./~^-]*$/.test(word));
  const inGit = await workTrees.inGitAmong(
    new Map(files.map(({ path, after }) => [path, after?.id ?? ''])),
    [...new Set(['HEAD', 'FETCH_HEAD', ...named])].slice(0, MAX_REVISIONS),
  );
  for (const file of files) if (inGit.has(file.path)) file.isFromGit = true;
}

/** A line for the step's run, with no changes in it yet. */
export function lineOf(step: Step): StepLine {
  const { id, kind, command, began, ended, isQuick, isCheck, claims } = step;
  const runsGit = claims.gitWords.length > 0 || undefined;
  const facts = { id, kind, command, began, ended, isQuick, isCheck, runsGit };
  return { type: 'step', ...facts, files: [], refs: [], gaps: [] };
}

/**
 * Those that name the change, or else all. Of each thread only its latest, so no change counts
 * twice.
 */
function likeliest(
  all: readonly Step[],
  names: (step: Step) => boolean,
): { steps: readonly Step[]; isShared?: true } {
  if (all.length < 2) return { steps: all };
  const candidates = all.some(names) ? all.filter(names) : all;
  const rank = (a: Step, b: Step) =>
    Number(b.kind === 'command') - Number(a.kind === 'command') || b.began - a.began;
  const threads = groupBy(candidates.toSorted(rank), ({ threadId }) => threadId);
  const steps = [...threads.values()].flatMap((each) => each.slice(0, 1));
  return steps.length > 1 ? { steps, isShared: true } : { steps };
}
