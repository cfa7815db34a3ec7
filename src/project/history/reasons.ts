import type { LeftAlone } from '../../core/undo.js';
import { toText } from '../../workspace/snapshots/byte-path.js';
import { LIMITS } from '../../workspace/snapshots/limits.js';
import type { Uncovered } from './journal.js';

const REASONS: Record<Uncovered['why'], string> = {
  ignored: 'it is ignored, and a command changed or removed it',
  large: `it is larger than ${LIMITS.fileBytes / 2 ** 20} MB`,
  unreadable: 'it cannot be read, or is not an ordinary file',
  git: 'the run made a commit or switched branches, and undo leaves the branch where it is',
  outside: "it is outside the project, or in Tenon's own folder",
  private: 'it is a cache',
  unrecorded: 'it was moved here from a place that is not recorded',
  interrupted: 'a step began and was not seen to end',
  unwatched: 'a step ran without a snapshot',
  background: 'a command went on in the background, and its later changes were not recorded',
};

export function explain({ path, why }: Uncovered): LeftAlone {
  return { path: toText(path) || '.', reason: REASONS[why] };
}

export function explainDoubt({ path, wasKilled }: { path: string; wasKilled: boolean }): LeftAlone {
  const when = wasKilled ? 'since that step began' : 'during a check or a question';
  return { path: toText(path), reason: `it changed ${when}, perhaps by you`, canForce: true };
}
