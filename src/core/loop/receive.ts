import { asData } from '../as-data.js';
import { clipMiddle } from '../clip.js';
import type { ItemOf } from '../inbox.js';
import type { ContentPart } from '../messages.js';
import type { Processor } from '../processor.js';
import type { Run } from '../run.js';
import { restoreValue } from '../stored-value.js';
import { toText } from '../to-text.js';

const MAX_REPORT = 100_000;

/** Passes a user's message through the processors and stores it. */
export async function receive(
  message: ContentPart[],
  processors: readonly Processor[],
  run: Run,
  messageId?: string,
): Promise<void> {
  let content = message;
  for (const processor of processors) {
    content = (await processor.message?.(content, run)) ?? content;
  }
  const event = { type: 'message.received', content } as const;
  await (messageId ? run.record({ ...event, messageId }, [messageId]) : run.record(event));
}

/** Moves what is waiting from the inbox into the log, and says whether there was any. */
export async function receivePending(
  processors: readonly Processor[],
  run: Run,
  most?: number,
): Promise<boolean> {
  const items = (await run.events.pending())
    .slice(0, most)
    .filter((item) => run.events.claim(item));
  for (const item of items) {
    if (item.kind === 'message') await receive(item.content, processors, run, item.id);
    else await run.record({ type: 'notice.added', text: await describe(item) }, [item.id]);
  }
  return items.length > 0;
}

async function describe(item: ItemOf<'notice' | 'child'>): Promise<string> {
  if (item.kind === 'notice') return item.text;
  const { id, name, output = {}, error } = item.child;
  const child = `Your background child ${id} (${name})`;
  if (error) return `${child} did not finish: ${error.message}`;
  const report = clipMiddle(toText(await restoreValue(output)) ?? '(nothing)', MAX_REPORT);
  return `${child} has finished. Its report ${asData(report)}`;
}
