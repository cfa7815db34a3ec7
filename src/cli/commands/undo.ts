import type { UndoRequest } from '../../core/undo.js';
import { chooseThread, type ThreadChoice } from '../choose-thread.js';
import { EXIT } from '../exit-code.js';
import { findPlace, serverFor, withThreads } from '../open-threads.js';
import { stderr, stdout } from '../output/terminal.js';
import { describeUndo } from '../output/undo.js';
import type { ServerFlags } from '../server/choose-server.js';

type Direction = UndoRequest['direction'];

interface UndoFlags extends ThreadChoice, ServerFlags {
  dryRun?: boolean;
  force?: boolean;
  json?: boolean;
  cwd?: string;
}

/** `tenon undo` and `tenon redo`. Exits 1 when no file changes, or a file is in conflict. */
export async function undo(direction: Direction, flags: UndoFlags): Promise<number> {
  const place = findPlace(flags.cwd);
  return withThreads({ project: place, server: await serverFor(place, flags) }, async (threads) => {
    const isChosen = flags.session !== undefined || flags.continue;
    const thread = isChosen ? await chooseThread(threads, place, flags, '') : undefined;
    const request = { direction, threadId: thread?.id, preview: flags.dryRun, force: flags.force };
    const report = await threads.undo(request);
    if (!report) {
      stderr.line(`There is nothing to ${direction} in ${place.root}.`);
      return EXIT.failed;
    }
    if (flags.json) stdout.line(JSON.stringify(report));
    else {
      const [owner] = await threads.list({ idPrefix: report.threadId });
      const words = { run: `a run of "${owner?.title ?? report.threadId}"`, prefix: 'tenon ' };
      for (const line of describeUndo(request, report, words)) stdout.line(...line);
    }
    return report.conflicts.length > 0 || report.files.length === 0 ? EXIT.failed : EXIT.done;
  });
}
