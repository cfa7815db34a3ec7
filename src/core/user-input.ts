import { TenonError } from './errors.js';
import { type ContentPart, textContent, textOf } from './messages.js';

/** A message to an agent: text, or text and images. */
export type UserInput = string | readonly ContentPart[];

/** About a million tokens, which is as much as any model takes. */
export const MAX_MESSAGE_CHARACTERS = 4_000_000;

export function toContent(input: UserInput): ContentPart[] {
  if (typeof input !== 'string' && !Array.isArray(input)) {
    throw new TenonError('usage', 'A message must be a string, or a list of text and image parts.');
  }
  const content = typeof input === 'string' ? textContent(input) : [...input];
  const text = textOf(content);
  if (text.length > MAX_MESSAGE_CHARACTERS) {
    const sizes = `${text.length} characters, and the limit is ${MAX_MESSAGE_CHARACTERS}`;
    throw new TenonError('usage', `The message has ${sizes}. Put the text in a file instead.`);
  }
  if (!text.trim() && !content.some((part) => part.type === 'image')) {
    throw new TenonError('usage', 'The message is empty.');
  }
  return content;
}
