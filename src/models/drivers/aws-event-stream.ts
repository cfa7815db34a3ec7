// Reads application/vnd.amazon.eventstream, the binary format of Bedrock's replies.
import { EventStreamCodec } from '@smithy/core/event-streams';
import { Failure, failureFrom } from '../failure.js';
import { LINE_CHARACTERS } from './post.js';

/** The status that each exception would have had before the reply began. */
const STATUSES: Record<string, number> = {
  validationException: 400,
  throttlingException: 429,
  internalServerException: 500,
  serviceUnavailableException: 503,
};

const codec = new EventStreamCodec(
  (bytes: Uint8Array) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);

const garbled = (): Failure => new Failure('transient', "the reply was not in Bedrock's format");

/** Yields each event, whole and as the text that it carries. Throws at an exception. */
export async function* messagesIn(
  body: AsyncIterable<Uint8Array>,
): AsyncGenerator<{ frame: Uint8Array; payload: string }> {
  let pending = Buffer.alloc(0);
  for await (const chunk of body) {
    pending = Buffer.concat([pending, chunk]);
    // A message starts with its own length.
    while (pending.length >= 4) {
      const length = pending.readUInt32BE();
      if (length > LINE_CHARACTERS) throw garbled();
      if (pending.length < length) break;
      const frame = pending.subarray(0, length);
      pending = pending.subarray(length);
      yield { frame, payload: payloadOf(frame) };
    }
  }
}

function payloadOf(frame: Uint8Array): string {
  const { headers, body } = decode(frame);
  const payload = Buffer.from(body).toString();
  if (headers[':message-type']?.value === 'event') return payload;
  const status = STATUSES[String(headers[':exception-type']?.value)];
  throw failureFrom(payload || String(headers[':error-message']?.value), status);
}

function decode(frame: Uint8Array): ReturnType<EventStreamCodec['decode']> {
  try {
    return codec.decode(frame);
  } catch {
    throw garbled();
  }
}
