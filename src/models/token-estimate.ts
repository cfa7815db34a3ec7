// Rough counts, for when the provider has given none.
import type { AssistantPart, ContentPart, Message } from '../core/messages.js';
import type { Prompt, ToolSpec } from '../core/model.js';
import { memoize } from './memoize.js';

const CHARACTERS_PER_TOKEN = 4;
const IMAGE_TOKENS = 1600;

const tokensIn = (text: string): number => Math.ceil(text.length / CHARACTERS_PER_TOKEN);

export function estimateParts(parts: readonly (ContentPart | AssistantPart)[]): number {
  return parts.reduce((total, part) => {
    if (part.type === 'image') return total + IMAGE_TOKENS;
    return total + tokensIn(part.type === 'tool-call' ? JSON.stringify(part.input) : part.text);
  }, 0);
}

const ofTool = memoize((tool: ToolSpec) => tokensIn(JSON.stringify(tool)));

const ofMessage = memoize(({ content }: Message) => ({
  likely: estimateParts(content),
  least: estimateParts(content.filter(({ type }) => type !== 'image' && type !== 'reasoning')),
}));

/** `least` leaves out images and reasoning, which a server may drop or count very differently. */
export function estimatePrompt(prompt: Prompt): { likely: number; least: number } {
  const fixed = prompt.tools.reduce((total, tool) => total + ofTool(tool), tokensIn(prompt.system));
  const total = { likely: fixed, least: fixed };
  for (const message of prompt.messages) {
    const { likely, least } = ofMessage(message);
    total.likely += likely;
    total.least += least;
  }
  return total;
}
