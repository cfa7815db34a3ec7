// The size of a request, for when the provider has not counted it.
import type { Message } from '../core/messages.js';
import type { Prompt } from '../core/model.js';
import { estimateParts, estimatePreamble, estimateText } from '../core/tokens.js';
import { memoize } from './memoize.js';

const ofMessage = memoize(({ content }: Message) => ({
  likely: estimateParts(content),
  least: estimateParts(content.filter(({ type }) => type !== 'image' && type !== 'reasoning')),
}));

const ofTools = memoize((tools: Prompt['tools']) => estimatePreamble({ system: '', tools }));

/** `least` leaves out images and reasoning, which a server may drop or count very differently. */
export function estimatePrompt(prompt: Prompt): { likely: number; least: number } {
  const fixed = estimateText(prompt.system) + ofTools(prompt.tools);
  const total = { likely: fixed, least: fixed };
  for (const message of prompt.messages) {
    const { likely, least } = ofMessage(message);
    total.likely += likely;
    total.least += least;
  }
  return total;
}
