import * as z from 'zod';
import { describeProjectOnce } from '../../coder/project-description.js';
import { TenonError } from '../../core/errors.js';
import type { Json } from '../../core/json.js';
import type { HostContext } from './context.js';
import type { HostMemory } from './host.js';

const MAX_KEY = 500;
const MAX_CHARACTERS = 4_000_000;

/** This is a stored format. A deleted key is stored without a `value`. */
const entry = z.object({ value: z.unknown().optional() }).optional();

export function hostMemory(context: HostContext): HostMemory {
  async function storageKey(key: string): Promise<string> {
    if (typeof key !== 'string' || key === '' || key.length > MAX_KEY) {
      throw new TenonError('usage', `A key in memory is a text of 1 to ${MAX_KEY} characters.`);
    }
    const { project } = context.config;
    const root = project ? (await describeProjectOnce(project, context.own)).root : null;
    return JSON.stringify(['memory', root, key]);
  }

  const save = (key: string, value?: Json): Promise<void> =>
    context.call('remember', [key, value], async ({ store }) =>
      store.remember(await storageKey(key), { value }),
    );

  return {
    get: <T>(key: string) =>
      context.call('recall', key, async ({ store }) => {
        return entry.parse(await store.recall(await storageKey(key)))?.value as T | undefined;
      }),
    set: async (key, value) => save(key, asJson(key, value)),
    delete: (key) => save(key),
  };
}

function asJson(key: string, value: unknown): Json {
  const text = JSON.stringify(value, (_key, item: unknown) => {
    if (!(item instanceof Map || item instanceof Set)) return item;
    throw new TenonError('usage', `"${key}" holds a Map or a Set, which JSON would leave empty.`);
  });
  if (text !== undefined && text.length <= MAX_CHARACTERS) return JSON.parse(text);
  throw new TenonError('usage', `"${key}" must be JSON of at most ${MAX_CHARACTERS} characters.`);
}
