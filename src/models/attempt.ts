// One try at a reply, within its deadlines and its cap.
import { onAbort } from '../core/abort.js';
import type { StreamPart } from './driver.js';
import { Failure } from './failure.js';
import type { Limits } from './limits.js';

/** After its finish marker a response has this long to end, which keeps its connection usable. */
const DRAIN_MS = 1000;

type Watch = (parts: AsyncIterable<StreamPart>) => AsyncIterable<StreamPart>;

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

  function allow(ms: number): void {
    clearTimeout(deadline);
    const problem = `the model sent nothing for ${ms / 1000} s`;
    deadline = setTimeout(() => controller.abort(new Failure('stalled', problem)), ms);
  }

  async function* watch(parts: AsyncIterable<StreamPart>): AsyncIterable<StreamPart> {
    let characters = 0;
    for await (const part of parts) {
      signal.throwIfAborted();
      if (part.type === 'reasoning-start' || part.type.endsWith('-end')) allow(limits.firstTokenMs);
      else if ('delta' in part && part.delta) allow(limits.betweenTokensMs);
      characters += sizeOf(part);
      if (characters > limits.replyCharacters) {
        throw new Failure('permanent', `the reply exceeded ${limits.replyCharacters} characters`);
      }
      yield part;
    }
  }

  const stopListening = onAbort(outer, () => controller.abort(outer.reason));
  allow(limits.firstTokenMs);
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

/** A block counts for something even when empty, so that an endless run of them is cut off too. */
function sizeOf(part: StreamPart): number {
  if ('delta' in part) return part.delta.length;
  return part.type === 'tool-call' || part.type.endsWith('-start') ? 100 : 0;
}

function rejectionOn(signal: AbortSignal): Promise<never> {
  return new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
}
