// Decides which of the changes during a step are surely the agent's. docs/undo.md states the rules.
import { isHead, isRemote, STASH } from '../../workspace/snapshots/refs.js';
import type { StepLine } from './run-log.js';
import { type Doubt, groupBy, type Work } from './work.js';

/** A redirection empties its file before the program has written anything. */
const EMPTY_FILE = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';

type SeenFile = StepLine['files'][number];
type SeenRef = StepLine['refs'][number];

export function judgeSteps(lines: readonly StepLine[]): Work {
  const sure = new Set<SeenFile | SeenRef>();
  for (const step of groupBy(lines, ({ id }) => id).values()) {
    for (const change of sureChanges(step)) sure.add(change);
  }
  const judged = <T extends SeenFile | SeenRef>({ kind }: StepLine, seen: T) => {
    if (isOnlyCopy(seen)) return { ...seen, doubt: 'moved' as const };
    const doubt: Doubt = seen.isShared || kind === 'tool' ? 'shared' : kind;
    return sure.has(seen) ? seen : { ...seen, doubt };
  };
  const authorOf = ({ kind, isCheck }: StepLine) => {
    if (kind === 'tool') return { by: kind };
    return isCheck ? ({ by: 'check' } as const) : {};
  };
  return {
    files: lines.flatMap((line) =>
      line.files.map((it) => ({ ...judged(line, it), ...authorOf(line) })),
    ),
    refs: lines.flatMap((line) => line.refs.map((it) => judged(line, it))),
    gaps: lines.flatMap(({ gaps }) => gaps),
  };
}

function isOnlyCopy(seen: SeenFile | SeenRef): boolean {
  return 'path' in seen && seen.isMovedIn === true && !seen.repository;
}

function sureChanges(lines: readonly StepLine[]): (SeenFile | SeenRef)[] {
  const [files, refs] = [lines.flatMap((it) => it.files), lines.flatMap((it) => it.refs)];
  if (lines.some(({ kind, isQuick }) => kind === 'tool' || isQuick)) {
    return [...files, ...refs].filter(({ isShared }) => !isShared);
  }
  const runsGit = lines.every((line) => line.runsGit);
  const filesIn = groupBy(files, ({ repository }) => repository);
  const refsIn = groupBy(refs, ({ repository }) => repository);
  const inGit = [...new Set([...filesIn.keys(), ...refsIn.keys()])].flatMap((folder) =>
    folder ? sureInGit(filesIn.get(folder) ?? [], refsIn.get(folder) ?? [], runsGit) : [],
  );
  // If the user has switched branches, the files that went belong to the other branch.
  const sure = new Set(inGit);
  const mayHaveSwitched = refs.some((it) => !sure.has(it) && (isHead(it.name) || it.isCheckedOut));
  const chains = groupBy(filesIn.get(undefined) ?? [], ({ path }) => path);
  return [...inGit, ...[...chains.values()].flatMap((it) => sureOfFile(it, mayHaveSwitched))];
}

/** `chain` is all that happened to one path. If that is more than one thing, some may be the user's. */
function sureOfFile(chain: readonly SeenFile[], mayHaveSwitched: boolean): readonly SeenFile[] {
  const [first, last] = [chain[0], chain.at(-1)];
  if (!first || !last || chain.some(({ isShared }) => isShared)) return [];
  const isOnce = chain.slice(0, -1).every(({ after }) => after?.id === EMPTY_FILE);
  if (isOnce && chain.every(({ isNamed }) => isNamed)) return chain;
  const isCheckout = last.isFromGit && chain.every((it) => it.isFromGit || !it.after);
  if (isCheckout && !mayHaveSwitched) return chain;
  return first.before && !last.after && !mayHaveSwitched ? [last] : [];
}

/** Git's files only make sense together, so they are all the agent's, or all in doubt. */
function sureInGit(files: SeenFile[], refs: SeenRef[], runsGit: boolean): (SeenFile | SeenRef)[] {
  if ([...files, ...refs].some(({ isShared }) => isShared)) return [];
  const isExplained = (ref: SeenRef) => ref.isNamed || isRemote(ref.name) || isRemoval(ref);
  const isDestruction = files.every(({ after }) => !after) && refs.every(isRemoval);
  if (isDestruction || (runsGit && refs.every(isExplained))) return [...files, ...refs];
  return refs.filter((ref) => isRemoval(ref) && !isRemote(ref.name) && !isHead(ref.name));
}

function isRemoval({ name, before = '', after }: SeenRef): boolean {
  if (!after || name !== STASH) return !after;
  return after.split('\n').every((entry) => before.split('\n').includes(entry));
}
