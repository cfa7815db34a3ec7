// One attempt at a reply, with the deadlines and the size cap of `Limits`.
import { onAbort } from '../core/abort.js';
import type { StreamPart } from './driver.js';
import { Failure } from './failure.js';
import type { Limits } from './limits.js';

/**
 * How long a response may stay open after its finish marker. Aborting it sooner would close a
 * reusable connection.
 */
const DRAIN_MS = 1000;

/** Gateways hold back a call's argument until it is whole, and it may be a long file. */
const MAY_PRECEDE_SILENCE = /^reasoning-start$|-end$|^tool-/;

/** Calls `onOutput` whenever the model has written something. */
type Watch = (parts: AsyncIterable<StreamPart>, onOutput: () => void) => AsyncIterable<StreamPart>;

/**
 * Runs `read`, which must pass the provider's stream through `watch`. Only parts of the reply
 * count as progress, since a stalled server may go on sending pings.
 */
export async function attempt<T>(
  limits: Limits,
  outer: AbortSignal,
  read: (signal: AbortSignal, watch: Watch) => Promise<T>,
): Promise<T> {
  outer.throwIfAborted();
  const controller = new AbortController();
  const { signal } = controller;
  let deadline: NodeJS.Timeout | undefined;

  function resetDeadline(ms: number): void {
    clearTimeout(deadline);
    const problem = `the model sent nothing for ${ms / 1000} s`;
    deadline = setTimeout(() => controller.abort(new Failure('stalled', problem)), ms);
  }

  async function* watch(
    parts: AsyncIterable<StreamPart>,
    onOutput: () => void,
  ): AsyncIterable<StreamPart> {
    let characters = 0;
    for await (const part of parts) {
      signal.throwIfAborted();
      const hasText = 'delta' in part && part.delta !== '';
      if (MAY_PRECEDE_SILENCE.test(part.type)) resetDeadline(limits.firstTokenMs);
      else if (hasText) resetDeadline(limits.betweenTokensMs);
      if (hasText || part.type.startsWith('tool-')) onOutput();
      characters += charactersOf(part);
      if (characters > limits.replyCharacters) {
        throw new Failure('permanent', `the reply exceeded ${limits.replyCharacters} characters`);
      }
      yield part;
    }
  }

  const stopListening = onAbort(outer, () => controller.abort(outer.reason));
  resetDeadline(limits.firstTokenMs);
  try {
    // The race is for a provider that ignores its signal.
    const result = await Promise.race([rejectionOn(signal), read(signal, watch)]);
    setTimeout(() => controller.abort(), DRAIN_MS).unref();
    return result;
  } catch (error) {
    controller.abort(error);
    throw error;
  } finally {
    clearTimeout(deadline);
    stopListening();
  }
}

/** An empty block counts as 100 characters, so that an endless stream of them reaches the cap too. */
function charactersOf(part: StreamPart): number {
  if ('delta' in part) return part.delta.length;
  return part.type === 'tool-call' || part.type.endsWith('-start') ? 100 : 0;
}

function rejectionOn(signal: AbortSignal): Promise<never> {
  return new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
}
