import type { ContentPart } from '../messages.js';
import type { Processor } from '../processor.js';
import type { Run } from '../run.js';

/** Passes a user's message through the processors and stores it. */
export async function receive(
  message: ContentPart[],
  processors: readonly Processor[],
  run: Run,
  taken?: readonly string[],
): Promise<void> {
  let content = message;
  for (const processor of processors) {
    content = (await processor.message?.(content, run)) ?? content;
  }
  await run.record({ type: 'message.received', content }, taken);
}

/** Moves what is waiting from the inbox into the log, and says whether there was any. */
export async function receivePending(processors: readonly Processor[], run: Run): Promise<boolean> {
  const items = await run.pendingNews();
  for (const item of items) {
    if (item.kind === 'message') await receive(item.content, processors, run, [item.id]);
    else await run.record({ type: 'notice.added', text: item.text }, [item.id]);
  }
  return items.length > 0;
}
