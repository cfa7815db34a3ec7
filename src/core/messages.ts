import { isNestedDeeperThan, type JsonObject } from './json.js';

/** Far more than any real call needs, and far less than overflows the stack of a serialiser. */
export const MAX_ARGUMENT_DEPTH = 100;

type TextPart = { type: 'text'; text: string };

/** A JPEG, PNG, GIF or WebP image. */
export type ImagePart = {
  type: 'image';
  mediaType: string;
  /** Base64. */
  data: string;
  /** What the model is told along with the image, such as its size before it was shrunk. */
  note?: string;
};

/** What a user or a tool can show the model. */
export type ContentPart = TextPart | ImagePart;

/** Provider state, such as a signature, that goes back exactly as it came. */
type Replayed = { opaque?: JsonObject };

/** A web search that the provider ran itself, while the model was writing its reply. */
export type WebSearch = {
  queries: string[];
  sources: { url: string; title?: string }[];
  error?: string;
};

/** What the model did to arrive at its reply: it thought, or it had its provider search the web. */
export type ReasoningPart = { type: 'reasoning'; text: string; search?: WebSearch } & Replayed;

/** The model's request to run a tool. */
export type ToolCall = {
  type: 'tool-call';
  id: string;
  name: string;
  input: JsonObject;
  /** Why the arguments could not be read. Then `input` is `{}`, and the call never runs. */
  problem?: 'truncated' | 'malformed' | 'too-deep';
} & Replayed;

export type AssistantPart = (TextPart & Replayed) | ReasoningPart | ToolCall;

export type UserMessage = {
  role: 'user';
  content: ContentPart[];
  /** Present when Tenon speaks, not the user. `key` names the pin that the notice belongs to. */
  notice?: { key?: string };
};

export type AssistantMessage = {
  role: 'assistant';
  content: AssistantPart[];
  /**
   * The id of the model that wrote this, in this context. It is absent on a message carried over
   * from an earlier context, because signed reasoning is bound to the prompt it followed.
   */
  origin?: string;
};

export type ToolMessage = {
  role: 'tool';
  callId: string;
  name: string;
  content: ContentPart[];
  isError: boolean;
};

/** One entry of a prompt. Messages are immutable, so they may be cached by identity. */
export type Message = UserMessage | AssistantMessage | ToolMessage;

export function textContent(text: string): ContentPart[] {
  return [{ type: 'text', text }];
}

export function noticeMessage(text: string, key?: string): UserMessage {
  // Text from a file or a command must not be able to end the notice, or to begin another.
  const body = text.replace(/<(?=\s{0,9}\/?\s{0,9}notice\b)/gi, '&lt;');
  const content = textContent(`<notice>\n${body}\n</notice>`);
  return { role: 'user', content, notice: key === undefined ? {} : { key } };
}

/** The text of a message or a result, without its images, reasoning and calls. */
export function textOf(content: readonly (ContentPart | AssistantPart)[]): string {
  return content.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

export function callsOf(content: readonly AssistantPart[]): ToolCall[] {
  return content.filter((part) => part.type === 'tool-call');
}

export function searchesOf(content: readonly AssistantPart[]): WebSearch[] {
  return content.flatMap((part) => (part.type === 'reasoning' && part.search) || []);
}

/** Replaces arguments that are nested too deeply to be stored or sent with a `problem`. */
export function withoutDeepCalls(content: readonly AssistantPart[]): AssistantPart[] {
  return content.map((part) =>
    part.type === 'tool-call' && isNestedDeeperThan(part.input, MAX_ARGUMENT_DEPTH)
      ? { ...part, input: {}, problem: 'too-deep' }
      : part,
  );
}
