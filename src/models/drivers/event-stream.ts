// The `fetch` for the AI SDK's providers. It checks each server-sent event for an error first:
// the providers miss errors outside `data:` lines, and each reports the rest in a different shape.

import { isObject } from '../../core/json.js';
import { readLines, toWebStream } from '../../system/http-body.js';
import { headerPairs } from '../../system/http-fetch.js';
import type { Endpoint } from '../driver.js';
import { Failure, failureFrom } from '../failure.js';
import { tryParse } from '../json-text.js';
import { ERROR_CHARACTERS, LINE_CHARACTERS, post } from './post.js';

const STREAM_CHARACTERS = 200_000_000;

/** Rewrites the data of a response's events. `signal` tells one request from another. */
type Repair = (
  events: AsyncIterable<string>,
  signal: AbortSignal | undefined,
) => AsyncIterable<string>;

export function eventStreamFetch(endpoint: Endpoint, repair?: Repair): typeof fetch {
  // Node loads `Response` at its first use, in some 10 ms. Let that happen while the model thinks.
  setTimeout(() => Response, 30).unref();
  return async (input, init = {}) => {
    const signal = init.signal ?? undefined;
    const request = { headers: init.headers as Record<string, string>, body: init.body as string };
    const { headers, body } = await post(String(input), endpoint, { ...request, signal });
    // Ending the body at the last event would close a connection that the next request can use.
    const unending = { [Symbol.asyncIterator]: () => ({ next: () => body.next() }) };
    const events = eventsIn(readLines(unending, LINE_CHARACTERS));
    const stream = toWebStream(framed(repair?.(events, signal) ?? events, body));
    return new Response(stream, { headers: headerPairs(headers) });
  };
}

/** Yields each event's data. Unlike a standard parser it reads stray lines, where servers put errors. */
async function* eventsIn(lines: AsyncIterable<string>): AsyncIterable<string> {
  let data = '';
  let stray = '';
  let isStream = false;
  let size = 0;
  for await (const line of lines) {
    size += line.length;
    if (line.startsWith('data:')) data += line.slice('data:'.length);
    else if (line === '' && data) {
      isStream = true;
      yield checked(data);
      data = '';
    } else if (!/^(:|event:|id:|retry:|$)/.test(line)) {
      stray += line;
      throwIfError(stray.replace(/^error:/, ''));
    }
    if (stray.length > ERROR_CHARACTERS) break;
    if (size > STREAM_CHARACTERS) throw new Failure('permanent', 'the response is too large');
  }
  if (data) yield checked(data);
  else if (stray && !isStream) {
    const { message } = failureFrom(stray);
    throw new Failure('not-found', `the answer is not an event stream: ${message}`);
  }
}

function checked(data: string): string {
  if (data.includes('"error"')) throwIfError(data);
  return data.trim();
}

function throwIfError(json: string): void {
  const [event] = [tryParse(json)].flat();
  if (!isObject(event)) return;
  const { error, type, object, code, message } = event;
  if (error || type === 'error' || object === 'error' || (code && message)) throw failureFrom(json);
}

async function* framed(
  events: AsyncIterable<string>,
  body: AsyncIterator<unknown>,
): AsyncGenerator<Uint8Array> {
  for await (const data of events) yield Buffer.from(`data: ${data}\n\n`);
  // A connection is free again only once the end of its response has been read.
  body.next().catch(() => undefined);
}
