import type { LeftAlone } from '../../core/undo.js';
import { toText } from '../../workspace/snapshots/byte-path.js';
import { LIMITS } from '../../workspace/snapshots/limits.js';
import type { Uncovered } from './journal.js';

const REASONS: Record<Uncovered['why'], string> = {
  ignored: 'it is ignored, and a command changed it',
  large: `it is larger than ${LIMITS.fileBytes / 2 ** 20} MB`,
  unreadable: 'it cannot be read, or is not an ordinary file',
  git: "the run made a commit or changed git's own state, which undo never touches",
  outside: "it is outside the project, or in Tenon's own folder",
  private: 'it is a cache',
  unrecorded: 'it was moved here from a place that is not recorded',
  interrupted: 'a step began and was not seen to end, so what it changed is unknown',
  unwatched: 'a step ran without a snapshot',
  background: 'a command went on in the background, and its later changes were not recorded',
};

export function explain({ path, why }: Uncovered): LeftAlone {
  return { path: toText(path) || '.', reason: REASONS[why] };
}
