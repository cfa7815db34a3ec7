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

/** Moves waiting messages from the inbox into the log, and says whether there were any. */
export async function receivePending(processors: readonly Processor[], run: Run): Promise<boolean> {
  const messages = await run.pendingMessages();
  for (const { id, content } of messages) await receive(content, processors, run, [id]);
  return messages.length > 0;
}
