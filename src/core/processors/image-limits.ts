import { fitImages, imagesOf } from '../images.js';
import type { Message } from '../messages.js';
import type { Inference, Processor } from '../processor.js';
import type { Run } from '../run.js';
import { IMAGE_TOKENS } from '../tokens.js';

/** Shares of the window. `full` is reached before a compaction is due. */
const WINDOW = { full: 0.75, roomy: 0.6 };

/**
 * Keeps images within what providers accept. It shrinks each one before it is stored, and starts a
 * new context when older ones have to go, because signed reasoning is bound to the prompt before it.
 */
export function imageLimits(): Processor {
  return {
    name: 'image-limits',
    async message(given, run) {
      const { content, problems } = await fitImages(given);
      for (const problem of problems) run.warn(`${problem} The model was not shown it.`);
      return content;
    },
    async afterToolCall(_call, result) {
      const { content } = await fitImages(result.content);
      return content === result.content ? undefined : { ...result, content };
    },
    async beforeInference(inference, run) {
      const { context, images, hasDroppedImages } = run.conversation;
      if (!context || (images.length === 0 && !hasDroppedImages)) return;
      const messages = await withFittedImages(run.conversation.messages());
      if (messages)
        return run.record({ type: 'context.started', ...context, messages, isRefit: true });
      const keptImages = await countToKeep(inference, run);
      if (hasDroppedImages || keptImages < images.length) {
        await run.record({ type: 'context.started', ...context, keptImages });
      }
    },
  };
}

/** An older thread can hold images that were never shrunk. Returns undefined if all of them fit. */
async function withFittedImages(messages: Message[]): Promise<Message[] | undefined> {
  let changed: Message[] | undefined;
  for (const [index, message] of messages.entries()) {
    if (message.role === 'assistant' || imagesOf(message.content).length === 0) continue;
    const { content } = await fitImages(message.content);
    if (content === message.content) continue;
    changed ??= [...messages];
    changed[index] = { ...message, content };
  }
  return changed;
}

/** Fewer than there are if images fill the window, and dropping some spares a summary. */
async function countToKeep({ prompt, model }: Inference, run: Run): Promise<number> {
  const { images, tokens } = run.conversation;
  const lastReply = prompt.messages.findLastIndex(({ role }) => role === 'assistant');
  const unseen = prompt.messages.slice(lastReply + 1).flatMap(({ content }) => imagesOf(content));
  if (unseen.length === images.length) return images.length;
  const window = await model.contextWindow();
  if (tokens <= window * WINDOW.full) return images.length;
  const fitting = images.length - Math.ceil((tokens - window * WINDOW.roomy) / IMAGE_TOKENS);
  if (fitting < unseen.length) return images.length;
  return Math.max(unseen.length, Math.min(fitting, Math.ceil(images.length / 3)));
}
