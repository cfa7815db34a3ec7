import type { Model } from '../../core/model.js';
import type { Limits } from '../limits.js';
import { type Environment, parseChoice } from './choice.js';
import type { LocalSetup } from './generate.js';

/** Each token of the window takes memory: 2.4 GB in all for the default model. */
const WINDOW = 16_384;

/** A model that runs on this machine. Nothing is downloaded or loaded before its first request. */
export function localModel(name: string, env: Environment, limits: Limits, wanted = WINDOW): Model {
  const id = name.replace(/^local\/$/, 'local');
  const setup: LocalSetup = { id, choice: parseChoice(id, env), env, limits, window: { wanted } };
  return {
    id,
    contextWindow: async () => setup.window.granted ?? wanted,
    generate: async (request, options) =>
      (await import('./generate.js')).generate(setup, request, options),
  };
}
