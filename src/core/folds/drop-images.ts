import { imagesOf, REQUEST_LIMIT } from '../images.js';
import type { ContentPart, ImagePart, Message } from '../messages.js';

/**
 * The kinds of image, in the order in which they are kept. `share` is how much of a request's limit
 * may be used by the time that kind is done. The rest is left free, so that drops are rare: each one
 * costs a cache miss.
 */
const KINDS = {
  unseen: {
    share: 1,
    note: '[An image was left out: too many came at once. Ask for it again, with fewer others.]',
  },
  // The model can repeat a call, but cannot get the user's attachment back by itself.
  attached: {
    share: 2 / 3,
    note: '[An older image was dropped here to save room. To see it again, read its file or ask the user to attach it.]',
  },
  result: {
    share: 1 / 3,
    note: '[An older image was dropped here to save room. To see it again, read its file or repeat the call.]',
  },
};

type Kind = keyof typeof KINDS;

/**
 * Replaces the images that matter least with a note, and keeps the newest of each kind. Of those
 * that the model has seen, none is kept once `most` are. Messages that lose nothing stay the same objects.
 */
export function dropImages(messages: readonly Message[], most: number): Message[] {
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  const kindAt = (index: number): Kind =>
    index > lastReply ? 'unseen' : messages[index]?.role === 'user' ? 'attached' : 'result';
  const result = [...messages];
  const kept = { count: 0, characters: 0 };

  const keepOrDrop = (image: ImagePart, kind: Kind): ContentPart => {
    const { share, note } = KINDS[kind];
    const fits =
      (kind === 'unseen' || kept.count < most) &&
      kept.count + 1 <= REQUEST_LIMIT.count * share &&
      kept.characters + image.data.length <= REQUEST_LIMIT.characters * share;
    if (!fits) return { type: 'text', text: note };
    kept.count++;
    kept.characters += image.data.length;
    return image;
  };

  for (const kind of Object.keys(KINDS) as Kind[]) {
    for (let index = messages.length - 1; index >= 0; index--) {
      const message = messages[index];
      if (!message || message.role === 'assistant' || kindAt(index) !== kind) continue;
      if (imagesOf(message.content).length === 0) continue;
      const content = message.content.map((it) => (it.type === 'text' ? it : keepOrDrop(it, kind)));
      if (content.some((it, n) => it !== message.content[n]))
        result[index] = { ...message, content };
    }
  }
  return result;
}
