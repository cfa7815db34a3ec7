import { CATALOGUE } from './catalogue.generated.js';
import type { ModelFacts } from './facts.js';

const DATE = /-(\d{8}|\d{4}-\d\d-\d\d)$/;

/** A model newer than the catalogue is still known by its family's name. */
const FAMILIES: Record<string, RegExp> = {
  anthropic: /^claude-/,
  openai: /^(gpt-\d|o\d+(-|$))/,
  google: /^gemini-/,
};

export function listedFacts(provider: string, id: string): ModelFacts {
  if (provider === 'ollama') return { rates: [0, 0, 0, 0] };
  if (provider !== 'openrouter') return CATALOGUE[`${provider}/${id.replace(DATE, '')}`] ?? {};
  // OpenRouter writes Claude's versions with a dot.
  const name = id.startsWith('anthropic/') ? id.replace('.', '-') : id;
  return CATALOGUE[name] ?? {};
}

/** The vendor of a model id that has no provider prefix: `claude-…` gives `anthropic`. */
export function makerOf(id: string): string | undefined {
  return Object.entries(FAMILIES).find(([, family]) => family.test(id))?.[0];
}

export function listedIds(): string[] {
  return Object.keys(CATALOGUE).map((name) => name.slice(name.indexOf('/') + 1));
}
