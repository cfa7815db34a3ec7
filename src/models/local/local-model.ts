import type { Model } from '../../core/model.js';
import type { Limits } from '../limits.js';
import { type Choice, type Environment, parseChoice } from './choice.js';

/** Each token of the window takes memory: 2.4 GB in all for the default model. */
const WINDOW = 16_384;

export interface LocalSetup {
  id: string;
  choice: Choice;
  env: Environment;
  limits: Limits;
  /** What is asked for at first, and what the model could give once it has loaded. */
  window: { wanted: number; granted?: number };
}

/** A model that runs on this machine. All that it needs is loaded with its first request. */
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
