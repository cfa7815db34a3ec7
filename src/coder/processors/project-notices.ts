import type { Processor } from '../../core/processor.js';
import type { Project } from '../../core/project.js';
import { perRun, type Run } from '../../core/run.js';

const JOB_ENDED =
  'A background job has ended. Act on that if it matters, then give your whole answer again.';

/**
 * Forwards the project's notices to the model. The end of a background job goes through the inbox,
 * so that it wakes a waiting agent.
 */
export function projectNotices(project: Project): Processor {
  const postingOf = perRun(() => ({ latest: Promise.resolve(), count: 0 }));

  function postEndedJobs(run: Run): Promise<void> {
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
    while (await project.whenJobEnds(run.path, run.ended)) await postEndedJobs(run);
  }

  return {
    name: 'project-notices',
    start(_setup, run) {
      // Errors are ignored here, because `beforeFinish` hits the same error and reports it.
      watch(run).catch(() => undefined);
    },
    async beforeInference(_inference, run) {
      const posting = postingOf(run);
      await posting.latest;
      // Deliver jobs that ended since the loop last read the inbox, so that they do not wait for
      // another model reply.
      for (const item of posting.count > 0 ? await run.events.pending() : []) {
        if (item.kind === 'notice')
          await run.record({ type: 'notice.added', text: item.text }, [item.id]);
      }
      posting.count = 0;
      for (const notice of await project.notices('all', run.path)) await run.notify(notice);
    },
    // Only a job's end delays the answer. If new output did too, a server that keeps logging would
    // delay it forever.
    async beforeFinish(_answer, run) {
      await postEndedJobs(run);
      return postingOf(run).count > 0 ? { continue: JOB_ENDED } : undefined;
    },
  };
}
