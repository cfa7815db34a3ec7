import { clipMiddle } from './clip.js';
import type { AssistantPart, ContentPart, Message } from './messages.js';
import type { Prompt } from './model.js';

/** A little below English prose, since code and logs are denser. */
export const CHARACTERS_PER_TOKEN = 3.8;

export const IMAGE_TOKENS = 1_600;
const FRAMING_TOKENS = 4;

/** A guess that needs no tokenizer. Scripts other than Latin cost about a token a character. */
export function estimateText(text: string): number {
  const ascii = text.replace(/[\u0080-\uffff]+/g, '').length;
  return Math.ceil(ascii / CHARACTERS_PER_TOKEN) + (text.length - ascii);
}

/** Shortens text to about `tokens` by dropping its middle. */
export function clipToTokens(text: string, tokens: number): string {
  const share = Math.max(0, tokens) / estimateText(text);
  return share < 1 ? clipMiddle(text, Math.floor(text.length * share)) : text;
}

export function estimateMessages(messages: readonly Message[]): number {
  return messages.reduce(
    (total, { content }) => total + FRAMING_TOKENS + estimateParts(content),
    0,
  );
}

export function estimateParts(parts: readonly (ContentPart | AssistantPart)[]): number {
  return parts.reduce((total, part) => total + estimatePart(part), 0);
}

export function estimatePreamble({ system, tools }: Omit<Prompt, 'messages'>): number {
  return estimateText(system) + estimateText(JSON.stringify(tools));
}

function estimatePart(part: ContentPart | AssistantPart): number {
  if (part.type === 'image') return IMAGE_TOKENS;
  if (part.type !== 'tool-call') return estimateText(part.text);
  return FRAMING_TOKENS + estimateText(part.name + JSON.stringify(part.input));
}
