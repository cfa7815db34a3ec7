// The settings that apply to every model in this process, wherever its name is resolved.

import { parseProviders, secretVariablesOf } from './named-providers.js';
import type { NamedProviders } from './provider.js';
import { HEADER_VARIABLES, KEY_VARIABLES } from './providers.js';

export interface ModelSettings {
  /** Services by name, such as a company's gateway. Their models are `NAME/MODEL`. */
  providers?: NamedProviders;
  /** Offers a model its provider's own web search, where there is one. */
  webSearch?: boolean;
}

/** Users' code imports a second copy of Tenon, which must find the same providers. */
const KEY = Symbol.for('tenon.modelSettings');
const shared = globalThis as { [KEY]?: ModelSettings };

/**
 * Sets the defaults of `resolveModel`, and so of every agent and server in this process. Projects
 * that are opened afterwards keep the providers' variables from their commands.
 */
export function configureModels({ providers, webSearch }: ModelSettings): void {
  shared[KEY] = { providers: providers && parseProviders(providers), webSearch };
}

/** @internal */
export function modelSettings(): ModelSettings {
  return shared[KEY] ?? {};
}

/** @internal Every variable that may hold a provider's secret. */
export function providerSecrets(): string[] {
  return [...KEY_VARIABLES, ...HEADER_VARIABLES, ...secretVariablesOf(modelSettings().providers)];
}
