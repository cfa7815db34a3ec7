// What a thread's user has sent.
import { newId } from '../core/ids.js';
import { Inbox, type ItemOf } from '../core/inbox.js';
import type { ContentPart } from '../core/messages.js';
import { ROOT_PATH } from '../core/paths.js';
import type { Store } from '../core/store.js';

/** The messages that no run has taken, oldest first. */
export async function waitingIn(
  store: Store,
  threadId: string,
): Promise<{ id: string; content: ContentPart[] }[]> {
  return (await new Inbox(store, threadId).pending('message')).map(({ id, content }) => ({
    id,
    content,
  }));
}

/** The last message, anew. Nothing if its run ended before it took it, since then a resume is the retry. */
export async function messageToRetry(
  store: Store,
  threadId: string,
): Promise<Omit<ItemOf<'message'>, 'kind'> | undefined> {
  const log = await store.read(threadId, 0);
  const last = log
    .filter((it) => it.type === 'message.received')
    .findLast((it) => it.path === ROOT_PATH);
  const started = log.filter((it) => it.type === 'run.started').findLast((it) => !it.isAside);
  const isWaiting = (await waitingIn(store, threadId)).some(({ id }) => id === started?.messageId);
  if (isWaiting || !last || !started) return undefined;
  return {
    id: newId(),
    content: last.content,
    agent: started.agent,
    settings: started.settings,
    waits: true,
  };
}
