import { createHash } from 'node:crypto';
import type { AssistantPart, ImagePart, Message } from '../core/messages.js';
import type { Failure } from './failure.js';
import { memoize } from './memoize.js';

const hashOf = memoize(({ data }: ImagePart) => createHash('sha256').update(data).digest('hex'));

/**
 * Images and signatures that the provider has refused. They stay in the thread, so they are left
 * out of every later request. They are matched by content, because a thread that is
 * loaded again has new message objects.
 */
export class Rejections {
  readonly #images = new Set<string>();
  readonly #signatures = new Set<string>();

  hasImage(image: ImagePart): boolean {
    return this.#images.size > 0 && this.#images.has(hashOf(image));
  }

  hasSignature(part: AssistantPart): boolean {
    return this.#signatures.size > 0 && this.#signatures.has(JSON.stringify(part.opaque));
  }

  /** Records what the provider rejected. Returns how the next attempt will differ, if it will. */
  record({ hints }: Failure, messages: readonly Message[]): string | undefined {
    if (hints.rejected === 'signature' && addAll(this.#signatures, signaturesIn(messages))) {
      return 'Leaving out earlier reasoning.';
    }
    if (hints.rejected !== 'image') return undefined;
    // Images from before the model's last reply were accepted once, so suspect them last.
    const unseen = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
    const isNew =
      addAll(this.#images, imagesIn(unseen)) || addAll(this.#images, imagesIn(messages));
    return isNew ? 'Sending a note in place of the image.' : undefined;
  }
}

function addAll(set: Set<string>, values: string[]): boolean {
  const { size } = set;
  for (const value of values) set.add(value);
  return set.size > size;
}

function imagesIn(messages: readonly Message[]): string[] {
  return messages.flatMap(({ content }) =>
    content.flatMap((part) => (part.type === 'image' ? hashOf(part) : [])),
  );
}

function signaturesIn(messages: readonly Message[]): string[] {
  return messages
    .flatMap((message) => (message.role === 'assistant' ? message.content : []))
    .flatMap(({ opaque }) => (opaque ? JSON.stringify(opaque) : []));
}
