import { createHash } from 'node:crypto';
import { imagesOf, sizeOfImages } from '../core/images.js';
import type { AssistantPart, ImagePart, Message } from '../core/messages.js';
import { CHARACTERS_PER_TOKEN, estimateMessages } from '../core/tokens.js';
import type { Failure } from './failure.js';
import { memoize } from './memoize.js';

/** Some gateways and self-hosted servers take far fewer images than the providers do. */
const TOO_MANY_IMAGES = /too many images|number of images|(at most|up to) \d+ image/i;
const WITH_NOTE = 'Sending a note in place of the image.';

const hashOf = memoize(({ data }: ImagePart) => createHash('sha256').update(data).digest('hex'));

/**
 * Images and signatures that the provider has refused. They stay in the thread, so they are left
 * out of every later request. They are matched by content, because a thread that is
 * loaded again has new message objects.
 */
export class Rejections {
  readonly #images = new Set<string>();
  readonly #signatures = new Set<string>();
  #mostImages = Number.POSITIVE_INFINITY;

  /**
   * How many of the oldest images to leave out, for a server that has refused so many. The number
   * grows in batches, so that most requests still extend the one before.
   */
  surplusImages(messages: readonly Message[]): number {
    if (this.#mostImages === Number.POSITIVE_INFINITY) return 0;
    const { length } = imagesIn(messages);
    const excess = Math.max(0, length - this.#mostImages);
    const batch = Math.ceil(this.#mostImages / 2) || 1;
    const seen = length - imagesIn(unseenIn(messages)).length;
    return Math.max(excess, Math.min(seen, Math.ceil(excess / batch) * batch));
  }

  hasImage(image: ImagePart): boolean {
    return this.#images.size > 0 && this.#images.has(hashOf(image));
  }

  hasSignature(part: AssistantPart): boolean {
    return this.#signatures.size > 0 && this.#signatures.has(JSON.stringify(part.opaque));
  }

  /** Records what the provider rejected. Returns how the next attempt will differ, if it will. */
  record({ hints, message }: Failure, messages: readonly Message[]): string | undefined {
    if (hints.rejected === 'signature' && addAll(this.#signatures, signaturesIn(messages))) {
      return 'Leaving out earlier reasoning.';
    }
    if (hints.status === 413 && !/token/i.test(message)) return this.#lighten(messages);
    if (hints.rejected !== 'image') return undefined;
    if (TOO_MANY_IMAGES.test(message)) return this.#lowerMostImages(message, messages);
    // Images from before the model's last reply were accepted once, so suspect them last.
    const isNew = [unseenIn(messages), messages].some((suspects) =>
      addAll(this.#images, imagesIn(suspects).map(hashOf)),
    );
    return isNew ? WITH_NOTE : undefined;
  }

  /**
   * For a gateway that limits a request's bytes. If images are most of them, a compaction would
   * shorten the wrong thing, and take the model's window for far smaller than it is.
   */
  #lighten(messages: readonly Message[]): string | undefined {
    const newest = imagesIn(messages).slice(this.surplusImages(messages));
    const sent = newest.filter((image) => !this.hasImage(image));
    if (sizeOfImages(sent) < estimateMessages(messages) * CHARACTERS_PER_TOKEN) return undefined;
    if (sent.length > 1) return this.#lowerMostImages('', messages);
    return addAll(this.#images, sent.map(hashOf)) ? WITH_NOTE : undefined;
  }

  /** A refusal usually names the limit, as in `too many images and documents: 27 + 0 > 20`. */
  #lowerMostImages(refusal: string, messages: readonly Message[]): string | undefined {
    const sent = imagesIn(messages).length - this.surplusImages(messages);
    if (sent === 0) return undefined;
    const named = (refusal.match(/\b[1-9]\d*\b/g) ?? []).map(Number).findLast((it) => it < sent);
    this.#mostImages = named ?? Math.floor(sent / 2);
    return 'Leaving out the oldest images.';
  }
}

function unseenIn(messages: readonly Message[]): readonly Message[] {
  return messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
}

function addAll(set: Set<string>, values: string[]): boolean {
  const { size } = set;
  for (const value of values) set.add(value);
  return set.size > size;
}

function imagesIn(messages: readonly Message[]): ImagePart[] {
  return messages.flatMap(({ content }) => imagesOf(content));
}

function signaturesIn(messages: readonly Message[]): string[] {
  return messages
    .flatMap((message) => (message.role === 'assistant' ? message.content : []))
    .flatMap(({ opaque }) => (opaque ? JSON.stringify(opaque) : []));
}
