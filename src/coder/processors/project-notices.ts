import type { Processor } from '../../core/processor.js';
import type { Project } from '../../core/project.js';
import { perRun, type Run } from '../../core/run.js';

const AGAIN =
  'A background job has ended. Act on that if it matters, then give your whole answer again.';

/** Passes on the project's news. The end of a job goes by the inbox, so it wakes an agent that waits. */
export function projectNotices(project: Project): Processor {
  const postingOf = perRun(() => ({ latest: Promise.resolve(), count: 0 }));

  function postEndings(run: Run): Promise<void> {
    const posting = postingOf(run);
    posting.latest = posting.latest.then(async () => {
      for (const notice of await project.notices('ended', run.path)) {
        await run.events.post(notice);
        posting.count += 1;
      }
    });
    return posting.latest;
  }

  async function watch(run: Run): Promise<void> {
    while (await project.whenJobEnds(run.path, run.ended)) await postEndings(run);
  }

  return {
    name: 'project-notices',
    start(_setup, run) {
      // A failure comes up again before the answer.
      watch(run).catch(() => undefined);
    },
    async beforeInference(_inference, run) {
      const posting = postingOf(run);
      await posting.latest;
      // One that has ended since the loop last looked need not wait a whole step.
      for (const item of posting.count > 0 ? await run.events.pending() : []) {
        if (item.kind === 'notice')
          await run.record({ type: 'notice.added', text: item.text }, [item.id]);
      }
      posting.count = 0;
      for (const notice of await project.notices('all', run.path)) await run.notify(notice);
    },
    // Only an end holds up the answer: a server that keeps logging would do so for ever.
    async beforeFinish(_answer, run) {
      await postEndings(run);
      return postingOf(run).count > 0 ? { continue: AGAIN } : undefined;
    },
  };
}
