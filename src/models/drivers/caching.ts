// What a request says so that its provider finds the prompt in its cache.
import { digest } from '../call-ids.js';

/**
 * Where Claude's cache markers go: on the system prompt, which other threads share; at the end of
 * this request; and at the end of the one before, since a marker looks back only 20 blocks and a
 * round of calls may have more.
 */
export function withCacheMarkers<Message extends { role: string }>(
  messages: Message[],
  mark: (message: Message) => Message,
): Message[] {
  const previousEnd = messages.findLastIndex(({ role }) => role === 'assistant') - 1;
  const end = messages.findLastIndex(({ role }) => role !== 'assistant');
  return messages.map((message, index) =>
    message.role === 'system' || index === previousEnd || index === end ? mark(message) : message,
  );
}

/** A thread's id may be any text, but this has to fit 64 characters and a header. */
export function sessionId(cacheKey: string): string {
  if (/^[\w-]{1,64}$/.test(cacheKey)) return cacheKey;
  return cacheKey.replace(/[^\w-]/g, '').slice(0, 55) + digest(cacheKey);
}
