import type { Model } from '../core/model.js';
import { listedIds, makerOf } from './catalogue.js';
import { withoutFallbacks } from './fallbacks.js';
import { PROVIDERS } from './providers.js';
import { resolveModel } from './resolve-model.js';

/**
 * A model by a name from an agent's file, which may have been written for another product. Throws
 * if it is unknown, or its provider is not set up.
 */
export function findModel(written: string, usual: () => Model): Model {
  const name = normalizeModelName(written.trim());
  const own = ifSetUp(usual);
  // Prefer the user's own model: it has their context window, and may be served under a bare id.
  if (own && (own.id === name || own.id.endsWith(`/${name}`) || own.like === name))
    return withoutFallbacks(own);
  return resolveModel(name);
}

/** Converts a model name from another product, such as `sonnet`, to the one that Tenon uses. */
export function normalizeModelName(written: string): string {
  const provider = PROVIDERS.find(({ name }) => written === `${name}/`);
  if (provider) return written + provider.defaultModel;
  // Claude Code's `sonnet` is the latest of that family.
  const [, family] = /^(?:anthropic\/)?([a-z]+)(?:\[1m\])?$/.exec(written.toLowerCase()) ?? [];
  const latest = family && listedIds().findLast((id) => id.startsWith(`claude-${family}-`));
  if (latest) return latest;
  // Copilot writes `Claude Sonnet 4.5 (copilot)`.
  const id = written
    .replace(/ *\(.*\)$/, '')
    .toLowerCase()
    .replace(/ +/g, '-');
  const maker = id.includes('/') ? undefined : makerOf(id);
  if (!maker) return written;
  return maker === 'anthropic' ? id.replaceAll('.', '-') : id;
}

function ifSetUp(resolve: () => Model): Model | undefined {
  try {
    return resolve();
  } catch {
    return undefined;
  }
}
