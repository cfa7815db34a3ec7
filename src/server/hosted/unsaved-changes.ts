// What people and the model are told of changes that a checkpoint lacks.
import { TenonError } from '../../core/errors.js';
import type { Run } from '../../core/run.js';
import type { Hosting } from '../data/checkouts.js';

const REBUILT =
  'Your workspace was rebuilt. Running processes are gone, and files that git ignores may be, apart from what setup makes.';

export function warnOfUnsaved(hosting: Hosting, run: Run): void {
  const unsaved = unsavedIn(hosting);
  if (unsaved) run.warn(`Some changes would be lost if this worker ended now. ${unsaved}`);
}

export function assertAllSaved(hosting: Hosting): void {
  const unsaved = unsavedIn(hosting);
  if (!unsaved) return;
  throw new TenonError(
    'failed',
    `${unsaved} Have its agent remove those files, or erase the thread.`,
  );
}

/** Reports that the files were checked out again. A model that has no context yet is not told. */
export async function reportRebuild(hosting: Hosting, run: Run): Promise<void> {
  const lost = unsavedIn(hosting);
  if (lost) run.warn(`The workspace was rebuilt without some of its changes. ${lost}`);
  if (!run.rootConversation.context) return;
  const changes = lost
    ? `Some of your changes could not be kept, so look at the files first. ${lost}`
    : 'It has the changes of every call that has a result.';
  await run.notify(`${REBUILT} ${changes}`);
}

function unsavedIn({ checkouts }: Hosting): string | undefined {
  return checkouts.find(({ unkept }) => unkept)?.unkept;
}
