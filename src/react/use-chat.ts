import { useEffect, useMemo, useState, useSyncExternalStore } from 'react';
import { TenonClient } from '../api/client.js';
import type { BodyFor } from '../api/routes.js';
import type { ApprovalAnswer } from '../core/approval.js';
import { Chat, type ChatState, type NewChatMessage } from './chat.js';
import type { UserMessage } from './chat-message.js';

export interface UseChatOptions {
  /** Where `chatHandler` is mounted, or the address of a Tenon server. */
  url?: string;
  /** For a Tenon server. */
  token?: string;
  headers?: Record<string, string>;
  /** In place of those three. Keep it the same between renders. */
  client?: TenonClient;
  /** The thread to show. Without one, the first message makes one. */
  threadId?: string;
  /** On a Tenon server, what that new thread is made with, such as its `repo`. */
  newThread?: BodyFor<'createThread'>;
}

/** Each function gives whether the server took the request. If not, `error` says why. */
export interface UseChat extends ChatState {
  /** During a run, it steers that run. */
  send(message: string | NewChatMessage): Promise<boolean>;
  stop(): Promise<boolean>;
  /** Sends the last message again. */
  retry(options?: { model?: string }): Promise<boolean>;
  approve(id: string, answer: ApprovalAnswer): Promise<boolean>;
  /** Takes back the messages that a stopped run left waiting, and gives them. */
  withdraw(): Promise<UserMessage[]>;
  /** Leaves the thread, so that the next message makes a new one. */
  reset(): void;
}

type Page = EventTarget & { hidden: boolean };

/** A conversation with an agent that runs on a server. A reload or a lost connection misses nothing. */
export function useChat(options: UseChatOptions): UseChat {
  const { url = '', token, threadId, client: given, newThread } = options;
  const headers = JSON.stringify(options.headers ?? {});
  const client = useMemo(
    () =>
      given ??
      new TenonClient({
        url,
        token,
        headers: JSON.parse(headers),
        patienceMs: Number.POSITIVE_INFINITY,
      }),
    [given, url, token, headers],
  );
  const [chat, reset] = useChatOf(client, threadId);

  useEffect(() => {
    // A browser has six connections to a host, and hidden tabs must not hold them all.
    const page = (globalThis as { document?: Page }).document;
    const adjust = (): void => (page?.hidden ? chat.disconnect() : chat.connect());
    chat.connect();
    page?.addEventListener('visibilitychange', adjust);
    return () => {
      page?.removeEventListener('visibilitychange', adjust);
      chat.disconnect();
    };
  }, [chat]);

  const steady = useMemo<Pick<UseChat, 'stop' | 'retry' | 'approve' | 'withdraw'>>(
    () => ({
      stop: () => chat.stop(),
      withdraw: () => chat.withdraw(),
      retry: (it) => chat.retry(it?.model),
      approve: (id, answer) => chat.approve(id, answer),
    }),
    [chat],
  );
  return {
    ...useSyncExternalStore(chat.subscribe, chat.getState, chat.getState),
    ...steady,
    reset,
    send: (message) =>
      chat.send(typeof message === 'string' ? { text: message } : message, newThread),
  };
}

/** A chat that has made its thread stays when the caller passes that id back, or gets a fresh token. */
function useChatOf(client: TenonClient, threadId: string | undefined): [Chat, reset: () => void] {
  const [held, hold] = useState(() => ({ client, threadId, chat: new Chat(client, threadId) }));
  const reset = (): void => hold({ client, threadId, chat: new Chat(client) });
  if (held.client === client && held.threadId === threadId) return [held.chat, reset];
  const own = held.chat.getState().threadId;
  const wanted = held.threadId === threadId ? own : threadId;
  const chat = held.client === client && wanted === own ? held.chat : new Chat(client, wanted);
  hold({ client, threadId, chat });
  return [chat, reset];
}
