// Recognises Claude, GPT and Gemini models under the ids that clouds and gateways give them.

type Family = 'claude' | 'gpt' | 'gemini';

export interface ModelName {
  family: Family;
  /** 5.6 is 506, so that 5.10 comes after it. It is 0 for a name without one, such as `gpt-4o`. */
  version: number;
  /** The rest of the name, such as `opus` or `flash-lite`. */
  tier: string;
}

/**
 * The family comes first, or after a route such as `bedrock/`, `us.anthropic.` or `azure-`. So a
 * model that is only named after one, like `Qwen3-Claude-4.6-Opus-Distilled`, is not taken for it.
 */
const NAME = /(?:^|[/.])(claude|gpt(?=-\d)|gemini)-([^/:@[]+)[^/]*$/;
const VENDOR = /\b(anthropic|openai|google|bedrock|aws|vertex(_ai)?|azure|databricks)[-_:]+/g;
const RELEASE = /(-\d{8}|-\d{4}-\d\d-\d\d)?(-v\d)?$/;
/** Azure's names have no dot, so `gpt-41` is 4.1. */
const VERSION = /(?:^|-)([12]\d|\d)(?:[-.](\d\d?)|(\d))?(?=-|$)/;

export function parseModelName(id: string): ModelName | undefined {
  const [, family, rest] = NAME.exec(id.toLowerCase().replace(VENDOR, '/')) ?? [];
  if (!rest) return undefined;
  const name = rest.replace(RELEASE, '');
  const [, major = 0, afterDot = 0, minor = afterDot] = VERSION.exec(name) ?? [];
  return {
    family: family as Family,
    version: Number(major) * 100 + Number(minor),
    tier: name.replace(VERSION, '').replace(/^-|-preview\b/g, ''),
  };
}
