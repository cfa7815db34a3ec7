// The last step before sending: a prompt becomes one that the provider will accept. Each message
// maps on its own and in order, so a longer prompt extends what was sent for a shorter one.
// This runs over every message at every step, so it avoids `flatMap`, which is slow in V8.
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
interface Reader {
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
const IMAGE_REFUSED = '[An image was left out: the provider refused it.]';

const repaired = memoize<Message, Message>(wellFormed);

const isBlank = (text: string): boolean => !/\S/.test(text);

export function toWirePrompt(prompt: Prompt, reader: Reader): LanguageModelV3Message[] {
  const turns = new Turns(reader);
  for (const original of prompt.messages) {
    const message = repaired(original);
    if (message.role === 'user') turns.addUser(message.content);
    else if (message.role === 'tool') turns.addResult(message);
    else turns.addAssistant(message);
  }
  const messages = turns.finish();
  if (isBlank(prompt.system)) return messages;
  return [{ role: 'system', content: wellFormed(prompt.system) }, ...messages];
}

class Turns {
  readonly #reader: Reader;
  readonly #ids: CallIds;
  readonly #messages: LanguageModelV3Message[] = [];
  /** All that the user side says before the model's next turn. It follows that round's results. */
  #said: ContentPart[] = [];

  constructor(reader: Reader) {
    this.#reader = reader;
    this.#ids = new CallIds(reader.dialect.callId);
  }

  addUser(content: ContentPart[]): void {
    const parts = this.#readable(content);
    this.#said.push(...(parts.length > 0 ? parts : textContent(NO_TEXT)));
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
    this.#endUserTurn();
    this.#messages.push({ role: 'assistant', content });
  }

  finish(): LanguageModelV3Message[] {
    this.#endUserTurn();
    return this.#messages;
  }

  /** Roles must alternate, and the user's side must have both the first word and the last. */
  #endUserTurn(): void {
    if (this.#said.length === 0 && this.#messages.at(-1)?.role === 'tool') return;
    const said = this.#said.length > 0 ? this.#said : textContent(CONTINUE);
    const parts = this.#reader.dialect.joinsText ? joinText(said) : said;
    this.#messages.push({ role: 'user', content: parts.map(toWireContent) });
    this.#said = [];
  }

  #readable(content: ContentPart[]): ContentPart[] {
    const { vision, rejections } = this.#reader;
    return content
      .filter((part) => part.type !== 'text' || !isBlank(part.text))
      .map((part) => {
        if (part.type === 'text') return part;
        if (!vision) return { type: 'text', text: NO_VISION };
        return rejections.hasImage(part) ? { type: 'text', text: IMAGE_REFUSED } : part;
      });
  }

  #outputOf({ name, content, isError }: ToolMessage): LanguageModelV3ToolResultOutput {
    const parts = this.#readable(content);
    const images = parts.filter((part) => part.type === 'image');
    if (images.length > 0 && this.#reader.dialect.imagesInResults && !isError) {
      const value = parts.map((part) =>
        part.type === 'text' ? part : { ...part, type: 'image-data' as const },
      );
      return { type: 'content', value };
    }
    if (images.length > 0) this.#said.push(...textContent(`From the ${name} call:`), ...images);
    const text = parts.map((part) => (part.type === 'text' ? part.text : IMAGE_FOLLOWS)).join('\n');
    return { type: isError ? 'error-text' : 'text', value: text || NO_OUTPUT };
  }

  /** Reasoning and opaque state mean something only to the model that wrote them. */
  #replayable(message: AssistantMessage): WireAssistantPart[] {
    const { id, dialect, rejections } = this.#reader;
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

/** A model can invent any name, and providers check those in the history too. */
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
