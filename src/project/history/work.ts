import { groupBy } from '../../workspace/group-by.js';
import type { RefChange } from '../../workspace/snapshots/refs.js';
import type { Change, Gap } from '../../workspace/snapshots/version.js';

/**
 * Why a change may not be the run's own: it came during a long command or a job, after Tenon was
 * killed, while another thread was at work, or to a database that a program had `open`. Or taking
 * it back would remove a `moved` file's only copy.
 */
export const DOUBTS = ['command', 'job', 'killed', 'shared', 'open', 'moved'] as const;
type Doubt = (typeof DOUBTS)[number];

export interface Doubtful {
  doubt?: Doubt;
  /** The start of the command line during which it came. */
  command?: string;
}

interface Judged extends Doubtful {
  /** It is by the step that removed its repository, or left it unreadable. */
  endsRepository?: boolean;
}

export type FileWork = Change & Judged & { by?: 'tool' | 'check' };
export type RefWork = RefChange & Judged;

/** Changes in the order in which they were made. */
export interface Work {
  files: readonly FileWork[];
  refs: readonly RefWork[];
  gaps: readonly Gap[];
}

export const NO_WORK: Work = { files: [], refs: [], gaps: [] };

export function joinWork(...parts: Work[]): Work {
  return {
    files: parts.flatMap(({ files }) => files),
    refs: parts.flatMap(({ refs }) => refs),
    gaps: parts.flatMap(({ gaps }) => gaps),
  };
}

export function isEmpty({ files, refs, gaps }: Work): boolean {
  return files.length + refs.length + gaps.length === 0;
}

/** The changes that pass the test, without the gaps. */
export function filterWork(work: Work, test: (change: FileWork | RefWork) => boolean): Work {
  return { files: work.files.filter(test), refs: work.refs.filter(test), gaps: [] };
}

/** The part of the work that lies in each git folder. */
export function byRepository({ files, refs }: Work): Map<string, Work> {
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
