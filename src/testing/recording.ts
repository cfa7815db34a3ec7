import { messageOf, TenonError } from '../core/errors.js';
import type { ReplyFinished, StoredEvent } from '../core/events.js';
import { type Message, textOf } from '../core/messages.js';

/** A reply, and the inputs since the previous reply. Each has a label such as `the result of search`. */
export interface Exchange {
  given: { label: string; callId?: string; text: string }[];
  reply: ReplyFinished & { seq: number };
}

/** The events in the output of `tenon threads export`. */
export function parseExport(text: string): StoredEvent[] {
  return text.split('\n').flatMap((line, index) => {
    if (!line.trim()) return [];
    try {
      const event = JSON.parse(line.trim());
      if (typeof event?.type !== 'string') throw new Error('it is no event');
      return [event];
    } catch (error) {
      const problem = `Line ${index + 1} of the thread cannot be read: ${messageOf(error)}.`;
      throw new TenonError('usage', `${problem} Give the output of \`tenon threads export\`.`);
    }
  });
}

/** Each agent's exchanges in order, by its path. */
export function exchangesIn(events: readonly StoredEvent[]): Map<string, Exchange[]> {
  const exchanges = new Map<string, Exchange[]>();
  const pending = new Map<string, Exchange['given']>();
  for (const event of events) {
    const given = pending.get(event.path) ?? [];
    pending.set(event.path, given);
    if (event.type === 'message.received') {
      given.push({ label: 'the message', text: textOf(event.content) });
    } else if (event.type === 'tool.finished') {
      const { name, callId, result } = event;
      given.push({ label: `the result of ${name}`, callId, text: resultText(result) });
    } else if (event.type === 'reply.finished' && event.finish !== 'aborted') {
      const list = exchanges.get(event.path) ?? [];
      exchanges.set(event.path, list);
      list.push({ given: given.splice(0), reply: event });
    }
  }
  if (exchanges.size > 0) return exchanges;
  throw new TenonError(
    'usage',
    'The thread holds no reply of a model, so there is nothing to replay.',
  );
}

export function resultText(result: Pick<Message, 'content'> & { isError?: boolean }): string {
  return `${result.isError ? '(error) ' : ''}${textOf(result.content)}`;
}
