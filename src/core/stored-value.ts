import type { Json } from './json.js';

/**
 * A step's input or output in the log: `value` if it is plain JSON, else `encoded` in devalue's
 * format, else only `isLost`. `undefined` has none of them.
 */
export type StoredValue = { value?: Json; encoded?: string; isLost?: boolean };

const MAX_DEPTH = 200;

/** Dates, maps, sets, bigints and bytes come back as they were. Functions and classes are lost. */
export async function storeValue(value: unknown): Promise<StoredValue> {
  if (value === undefined) return {};
  if (isPlainJson(value, 0)) return { value: JSON.parse(JSON.stringify(value)) };
  const { stringify } = await import('devalue');
  try {
    return { encoded: stringify(value) };
  } catch {
    return { isLost: true };
  }
}

/** Always a copy, so that whoever changes it does not change the log. */
export async function restoreValue({ value, encoded }: StoredValue): Promise<unknown> {
  return encoded === undefined ? structuredClone(value) : (await import('devalue')).parse(encoded);
}

function isPlainJson(value: unknown, depth: number): boolean {
  if (typeof value === 'number') return Number.isFinite(value) && !Object.is(value, -0);
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return true;
  if (typeof value !== 'object' || depth > MAX_DEPTH) return false;
  const isPlain = (item: unknown): boolean => isPlainJson(item, depth + 1);
  if (Array.isArray(value)) return Array.from(value).every(isPlain);
  return Object.getPrototypeOf(value) === Object.prototype && Object.values(value).every(isPlain);
}
