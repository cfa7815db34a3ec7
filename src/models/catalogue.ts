import { CATALOGUE } from './catalogue.generated.js';
import type { ModelFacts } from './facts.js';
import { type ModelName, parseModelName } from './model-name.js';

/** A model newer than the catalogue is still known by its family's name. */
const FAMILIES: Record<string, RegExp> = {
  anthropic: /^claude-/,
  openai: /^(gpt-\d|o\d+(-|$))/,
  google: /^gemini-/,
};

type Entry = ModelName & { id: string; facts: ModelFacts };

const idOf = (key: string): string => key.slice(key.indexOf('/') + 1);

/** What the catalogue says of a model, whoever serves it and however they spell its id. */
export function listedFacts(provider: string, id: string): ModelFacts {
  if (provider === 'ollama') return { rates: [0, 0, 0, 0] };
  const name = parseModelName(id);
  if (!name) return {};
  const relatives = newestFirst().filter(({ family }) => family === name.family);
  const own = relatives.find(({ version, tier }) => version === name.version && tier === name.tier);
  if (own) return { ...own.facts, listedAs: own.id };
  const sibling = siblingOf(name, relatives);
  if (!sibling) return {};
  // A new model may well refuse to stop reasoning.
  const efforts = sibling.facts.efforts?.filter((level) => level !== 'none');
  return { ...sibling.facts, efforts, listedAs: sibling.id, isInherited: true };
}

function newestFirst(): Entry[] {
  const entries = Object.entries(CATALOGUE).flatMap(([key, facts]) => {
    const name = parseModelName(key);
    return name ? { ...name, id: idOf(key), facts } : [];
  });
  return entries.sort((a, b) => b.version - a.version);
}

/**
 * The model that an unlisted one is a variant or a successor of. An older model has none, because
 * its limits are probably lower than any that are listed.
 */
function siblingOf({ version, tier }: ModelName, relatives: Entry[]): Entry | undefined {
  const siblings = relatives
    .filter((it) => `${tier}-`.startsWith(`${it.tier}-`))
    .sort((a, b) => b.tier.length - a.tier.length);
  const variantOf = siblings.find((it) => it.version === version);
  const [newest] = siblings.length > 0 ? siblings : relatives;
  if (variantOf || !newest) return variantOf;
  // A gateway's alias without a version, such as `claude-sonnet`, is for a current model.
  if (version === 0) return siblings[0];
  // A new tier may appear beside any release of the current generation.
  const since = siblings.length > 0 ? newest.version : Math.floor(newest.version / 100) * 100;
  return newest.version > 0 && version >= since ? newest : undefined;
}

/** The vendor of a model id that has no provider prefix: `claude-…` gives `anthropic`. */
export function makerOf(id: string): string | undefined {
  return Object.entries(FAMILIES).find(([, family]) => family.test(id))?.[0];
}

/** The models that their makers still offer. */
export function listedIds(): string[] {
  return Object.keys(CATALOGUE)
    .filter((key) => !key.startsWith('retired/'))
    .map(idOf);
}
