import { groupBy } from '../../workspace/group-by.js';
import type { RefChange } from '../../workspace/snapshots/refs.js';
import type { Change, Gap } from '../../workspace/snapshots/version.js';

/**
 * Why a change may not be the run's own: it came during a long command or a job, after Tenon was
 * killed, while another thread was at work, or to a database that a program had `open`. Or taking
 * it back would remove a `moved` file's only copy.
 */
export const UNCERTAINTY_CAUSES = ['command', 'job', 'killed', 'shared', 'open', 'moved'] as const;
type UncertaintyCause = (typeof UNCERTAINTY_CAUSES)[number];

export interface Uncertainty {
  doubt?: UncertaintyCause;
  /** The start of the command line during which it came. */
  command?: string;
}

interface Classification extends Uncertainty {
  /** It is by the step that removed its repository, or left it unreadable. */
  endsRepository?: boolean;
}

export type RecordedFileChange = Change & Classification & { by?: 'tool' | 'check' };
export type RecordedRefChange = RefChange & Classification;

/** Changes in the order in which they were made. */
export interface ChangeSet {
  files: readonly RecordedFileChange[];
  refs: readonly RecordedRefChange[];
  gaps: readonly Gap[];
}

export const NO_CHANGES: ChangeSet = { files: [], refs: [], gaps: [] };

export function concatChangeSets(...sets: ChangeSet[]): ChangeSet {
  return {
    files: sets.flatMap(({ files }) => files),
    refs: sets.flatMap(({ refs }) => refs),
    gaps: sets.flatMap(({ gaps }) => gaps),
  };
}

export function isEmpty({ files, refs, gaps }: ChangeSet): boolean {
  return files.length + refs.length + gaps.length === 0;
}

/** The changes that pass the test, without the gaps. */
export function filterChangeSet(
  changeSet: ChangeSet,
  test: (change: RecordedFileChange | RecordedRefChange) => boolean,
): ChangeSet {
  return { files: changeSet.files.filter(test), refs: changeSet.refs.filter(test), gaps: [] };
}

/** The part of the work that lies in each git folder. */
export function byRepository({ files, refs }: ChangeSet): Map<string, ChangeSet> {
  const filesIn = groupBy(files, (change) => change.repository);
  const refsIn = groupBy(refs, (change) => change.repository);
  const folders = [...filesIn.keys(), ...refsIn.keys()].filter((folder) => folder !== undefined);
  return new Map(
    folders.map((it) => [
      it,
      { files: filesIn.get(it) ?? [], refs: refsIn.get(it) ?? [], gaps: [] },
    ]),
  );
}
