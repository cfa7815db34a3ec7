import { abortable } from './abort.js';
import type { ApprovalAnswer } from './approval.js';
import type { InboxItem } from './events.js';
import type { Store } from './store.js';

export type ItemOf<K extends InboxItem['kind']> = Extract<InboxItem, { kind: K }>;

/** A second answer to a question has the same id, so the first one counts. */
export function answerItem(approvalId: string, answer: ApprovalAnswer): ItemOf<'approval'> {
  return { kind: 'approval', id: `approval:${approvalId}`, approvalId, answer };
}

/** Reads a thread's inbox. An item is removed in the same transaction as the event that records it. */
export class Inbox {
  readonly #store: Store;
  readonly #threadId: string;

  constructor(store: Store, threadId: string) {
    this.#store = store;
    this.#threadId = threadId;
  }

  async pending<K extends InboxItem['kind']>(...kinds: K[]): Promise<ItemOf<K>[]> {
    const items = await this.#store.pending(this.#threadId);
    return items.filter((item): item is ItemOf<K> => kinds.some((kind) => kind === item.kind));
  }

  /** Waits for the first item that matches. */
  waitFor<K extends InboxItem['kind']>(
    kind: K,
    matches: (item: ItemOf<K>) => boolean,
    signal: AbortSignal,
  ): Promise<ItemOf<K>> {
    return this.until(async () => (await this.pending(kind)).find(matches), signal);
  }

  /** Calls `find` now and whenever the inbox may have changed, until it finds something. */
  until<T>(find: () => Promise<T | undefined>, signal: AbortSignal): Promise<T> {
    let unsubscribe = (): void => undefined;
    const found = new Promise<T>((resolve) => {
      const look = async (): Promise<void> => {
        // A read that fails is tried again at the next wake.
        const item = await find().catch(() => undefined);
        if (item) resolve(item);
      };
      unsubscribe = this.#store.subscribe(this.#threadId, look);
      void look();
    });
    return abortable(found, signal).finally(unsubscribe);
  }
}
