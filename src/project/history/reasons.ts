import type { LeftAlone } from '../../core/undo.js';
import { fromByteString } from '../../workspace/byte-string.js';
import { MEGABYTE } from '../../workspace/files/read.js';
import { LIMITS } from '../../workspace/snapshots/limits.js';
import type { Uncovered } from './run-records.js';

const REASONS: Record<Uncovered['why'], string> = {
  ignored: 'it is ignored, and a command changed or removed it',
  large: `it is larger than ${LIMITS.fileBytes / MEGABYTE} MB`,
  unreadable: 'it cannot be read, or is not an ordinary file',
  git: 'the run made a commit or switched branches, and undo leaves the branch where it is',
  outside: "it is outside the project, or in Tenon's own folder",
  private: 'it is a cache',
  unrecorded: 'it seems to have been moved here from a place that is not recorded',
  interrupted: 'a step began and was not seen to end',
  unwatched: 'a step ran without a snapshot',
  background: 'a command went on in the background, and its later changes were not recorded',
};

export function explain({ path, why }: Uncovered): LeftAlone {
  return { path: fromByteString(path) || '.', reason: REASONS[why] };
}

type Doubt = { path: string; wasKilled: boolean };

/** All that an undo left alone, but for its conflicts. `made` are the paths that it took back. */
export function explainAll(
  uncovered: readonly Uncovered[],
  doubts: readonly Doubt[],
  made: ReadonlySet<string>,
): LeftAlone[] {
  const moved = new Set(uncovered.filter(({ why }) => why === 'unrecorded').map((it) => it.path));
  const inDoubt = new Set(doubts.map(({ path }) => path));
  const isTold = ({ path, why }: Uncovered) =>
    why === 'unrecorded' && (inDoubt.has(path) || made.has(path));
  const explainDoubt = ({ path, wasKilled }: Doubt): LeftAlone => {
    const when = wasKilled ? 'since that step began' : 'during a check or a question';
    const reason = moved.has(path) ? REASONS.unrecorded : `it changed ${when}, perhaps by you`;
    return { path: fromByteString(path), reason, canForce: true };
  };
  return [...uncovered.filter((it) => !isTold(it)).map(explain), ...doubts.map(explainDoubt)];
}
