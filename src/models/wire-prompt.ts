// Converts a prompt to the form that the provider accepts, just before it is sent. Each message
// maps on its own and in order, so a longer prompt extends what was sent for a shorter one.
// This runs over every message for every request, so it avoids `flatMap`, which is slow in V8.
import type {
  LanguageModelV3FilePart,
  LanguageModelV3Message,
  LanguageModelV3TextPart,
  LanguageModelV3ToolResultOutput,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import {
  type AssistantMessage,
  type ContentPart,
  type Message,
  type ToolMessage,
  textContent,
} from '../core/messages.js';
import type { Prompt } from '../core/model.js';
import { CallIds } from './call-ids.js';
import type { Dialect } from './driver.js';
import { memoize } from './memoize.js';
import type { Rejections } from './rejections.js';
import { wellFormed } from './well-formed.js';

/** The model that a prompt is for. */
interface TargetModel {
  id: string;
  dialect: Dialect;
  vision: boolean;
  rejections: Rejections;
}

type WireAssistantPart = Extract<LanguageModelV3Message, { role: 'assistant' }>['content'][number];

const NO_OUTPUT = '(no output)';
const NO_TEXT = '(empty message)';
const CONTINUE = 'Continue.';
const IMAGE_FOLLOWS = '(the image follows in the next message)';
const NO_VISION = '[An image was left out: this model cannot see images.]';
const IMAGE_SURPLUS =
  '[An image was left out: the server takes no more at once. To see it, read it or ask for it again.]';
const IMAGE_REFUSED = '[An image was left out: the provider refused it.]';

const wellFormedMessage = memoize<Message, Message>(wellFormed);

const isBlank = (text: string): boolean => !/\S/.test(text);

export function toWirePrompt(prompt: Prompt, target: TargetModel): LanguageModelV3Message[] {
  const wire = new WireMessages(target, target.rejections.surplusImages(prompt.messages));
  for (const original of prompt.messages) {
    const message = wellFormedMessage(original);
    if (message.role === 'user') wire.addUser(message.content);
    else if (message.role === 'tool') wire.addResult(message);
    else wire.addAssistant(message);
  }
  const messages = wire.finish();
  if (isBlank(prompt.system)) return messages;
  return [{ role: 'system', content: wellFormed(prompt.system) }, ...messages];
}

class WireMessages {
  readonly #target: TargetModel;
  readonly #ids: CallIds;
  readonly #messages: LanguageModelV3Message[] = [];
  /** The content of the next user message, which is sent after any pending tool results. */
  #userParts: ContentPart[] = [];

  /** How many of the next images are left out, because the server takes no more. */
  #surplusImages: number;

  constructor(target: TargetModel, surplusImages: number) {
    this.#surplusImages = surplusImages;
    this.#target = target;
    this.#ids = new CallIds(target.dialect.callId);
  }

  addUser(content: ContentPart[]): void {
    const parts = this.#acceptedParts(content);
    this.#userParts.push(...(parts.length > 0 ? parts : textContent(NO_TEXT)));
  }

  addResult(result: ToolMessage): void {
    const toolName = wireName(result.name);
    const toolCallId = this.#ids.forResult(result.callId);
    const output = this.#outputOf(result);
    const part = { type: 'tool-result', toolCallId, toolName, output } as const;
    const last = this.#messages.at(-1);
    if (last?.role === 'tool') last.content.push(part);
    else this.#messages.push({ role: 'tool', content: [part] });
  }

  addAssistant(message: AssistantMessage): void {
    const content = this.#replayable(message);
    if (content.every((part) => part.type === 'reasoning')) return;
    this.#flushUserParts();
    this.#messages.push({ role: 'assistant', content });
  }

  finish(): LanguageModelV3Message[] {
    this.#flushUserParts();
    return this.#messages;
  }

  /** Roles must alternate, and a prompt may neither start nor end with an assistant message. */
  #flushUserParts(): void {
    if (this.#userParts.length === 0 && this.#messages.at(-1)?.role === 'tool') return;
    const content = this.#userParts.length > 0 ? this.#userParts : textContent(CONTINUE);
    const parts = this.#target.dialect.joinsText ? joinText(content) : content;
    this.#messages.push({ role: 'user', content: parts.map(toWireContent) });
    this.#userParts = [];
  }

  #acceptedParts(content: ContentPart[]): ContentPart[] {
    const { vision, rejections } = this.#target;
    const parts: ContentPart[] = [];
    for (const part of content) {
      if (part.type === 'text') {
        if (!isBlank(part.text)) parts.push(part);
      } else if (this.#surplusImages > 0) {
        this.#surplusImages--;
        parts.push({ type: 'text', text: IMAGE_SURPLUS });
      } else if (!vision || rejections.hasImage(part)) {
        parts.push({ type: 'text', text: vision ? IMAGE_REFUSED : NO_VISION });
      } else {
        const { note, ...image } = part;
        if (note) parts.push({ type: 'text', text: `[About the next image: ${note}]` });
        parts.push(image);
      }
    }
    return parts;
  }

  #outputOf({ name, content, isError }: ToolMessage): LanguageModelV3ToolResultOutput {
    const parts = this.#acceptedParts(content);
    const images = parts.filter((part) => part.type === 'image');
    if (images.length > 0 && this.#target.dialect.imagesInResults && !isError) {
      const value = parts.map((part) =>
        part.type === 'text' ? part : { ...part, type: 'image-data' as const },
      );
      return { type: 'content', value };
    }
    if (images.length > 0)
      this.#userParts.push(...textContent(`From the ${name} call:`), ...images);
    const text = parts.map((part) => (part.type === 'text' ? part.text : IMAGE_FOLLOWS)).join('\n');
    return { type: isError ? 'error-text' : 'text', value: text || NO_OUTPUT };
  }

  /** Reasoning and opaque state mean something only to the model that wrote them. */
  #replayable(message: AssistantMessage): WireAssistantPart[] {
    const { id, dialect, rejections } = this.#target;
    const kept: WireAssistantPart[] = [];
    for (const part of message.content) {
      const isOwn = message.origin === id && !rejections.hasSignature(part);
      const providerOptions = isOwn ? (part.opaque as SharedV3ProviderOptions) : undefined;
      if (part.type === 'tool-call') {
        const { type, input } = part;
        const toolCallId = this.#ids.forCall(part.id);
        kept.push({ type, toolCallId, toolName: wireName(part.name), input, providerOptions });
        continue;
      }
      const isKept =
        part.type === 'text' ? !isBlank(part.text) : isOwn && dialect.replays(part, message);
      if (isKept) kept.push({ type: part.type, text: part.text, providerOptions });
    }
    return kept;
  }
}

/** A model can invent any name, and providers check those in earlier messages too. */
function wireName(name: string): string {
  return name.slice(0, 64).replace(/[^\w-]/g, '_') || 'unnamed';
}

function joinText(parts: ContentPart[]): ContentPart[] {
  const joined: ContentPart[] = [];
  for (const part of parts) {
    const last = joined.at(-1);
    if (part.type === 'image' || last?.type !== 'text') joined.push(part);
    else joined[joined.length - 1] = { type: 'text', text: `${last.text}\n\n${part.text}` };
  }
  return joined;
}

function toWireContent(part: ContentPart): LanguageModelV3TextPart | LanguageModelV3FilePart {
  return part.type === 'text' ? part : { ...part, type: 'file' };
}
