import type { UndoReport, UndoRequest } from '../../core/undo.js';
import { chooseThread, type ThreadChoice } from '../choose-thread.js';
import { EXIT } from '../exit-code.js';
import { findPlace, withThreads } from '../open-threads.js';
import { stderr, stdout } from '../output/terminal.js';

type Direction = UndoRequest['direction'];

const ABOUT_FORCE =
  '`tenon undo --force` takes back what you changed too. `tenon redo` reverses it.';

interface UndoFlags extends ThreadChoice {
  dryRun?: boolean;
  force?: boolean;
  json?: boolean;
  cwd?: string;
}

/** `tenon undo` and `tenon redo`. Exits 1 when no file changes, or a file is in conflict. */
export function undo(direction: Direction, flags: UndoFlags): Promise<number> {
  const place = findPlace(flags.cwd);
  return withThreads({ project: place }, async (threads) => {
    const isChosen = flags.session !== undefined || flags.continue;
    const thread = isChosen ? await chooseThread(threads, place, flags, '') : undefined;
    const report = await threads.undo({
      direction,
      threadId: thread?.id,
      preview: flags.dryRun,
      force: flags.force,
    });
    if (!report) {
      stderr.line(`There is nothing to ${direction} in ${place.root}.`);
      return EXIT.failed;
    }
    if (flags.json) stdout.line(JSON.stringify(report));
    else {
      const [owner] = await threads.list({ idPrefix: report.threadId });
      print(report, headline(direction, flags.dryRun, report, owner?.title ?? report.threadId));
      const canForce = report.conflicts.length > 0 || report.uncovered.some((it) => it.canForce);
      if (canForce && direction === 'undo' && !flags.force) stdout.line(ABOUT_FORCE, 'dim');
    }
    return report.conflicts.length > 0 || report.files.length === 0 ? EXIT.failed : EXIT.done;
  });
}

function headline(
  direction: Direction,
  isPreview: boolean | undefined,
  { files }: UndoReport,
  title: string,
): string {
  if (files.length === 0) return `No file to ${direction} in a run of "${title}":`;
  const verb = isPreview ? `Would ${direction}` : direction === 'undo' ? 'Undid' : 'Redid';
  return `${verb} a run of "${title}":`;
}

function print({ files, conflicts, uncovered }: UndoReport, heading: string): void {
  stdout.line(heading, 'bold');
  for (const { path, action } of files) stdout.line(`  ${action.padEnd(11)} ${path}`);
  for (const { path, reason } of conflicts) stdout.line(`  conflict    ${path}: ${reason}`, 'red');
  for (const { path, reason } of uncovered) {
    stdout.line(`  not covered ${path === '.' ? '' : `${path}: `}${reason}`, 'yellow');
  }
}
