import type { Json } from './json.js';

/**
 * A step's input or output in the log: `value` if it is plain JSON, else `encoded` in devalue's
 * format, else only `isLost`. `undefined` has none of them.
 */
export type StoredValue = { value?: Json; encoded?: string; isLost?: boolean };

const MAX_DEPTH = 200;
const MAX_SORTED = 12;

/** Dates, maps, sets, bigints and bytes come back as they were. Functions and classes are lost. */
export async function storeValue(value: unknown): Promise<StoredValue> {
  if (value === undefined) return {};
  if (isPlainJson(value, 0)) return { value: JSON.parse(JSON.stringify(value)) };
  const { stringify } = await import('devalue');
  try {
    return { encoded: stringify(value, { Buffer: (it) => isBuffer(it) && new Uint8Array(it) }) };
  } catch {
    return { isLost: true };
  }
}

/** Always a copy, so that whoever changes it does not change the log. */
export async function restoreValue({ value, encoded }: StoredValue): Promise<unknown> {
  if (encoded === undefined) return structuredClone(value);
  return (await import('devalue')).parse(encoded, { Buffer: (bytes) => Buffer.from(bytes) });
}

/** The order of an object's keys does not count, since a database or a request may change it. */
export async function isSameValue(a: StoredValue, b: StoredValue): Promise<boolean> {
  if (a.isLost || b.isLost) return false;
  const [first, second] = await Promise.all([a, b].map(restoreValue));
  const { stringify } = await import('devalue');
  return stringify(comparable(first, 0)) === stringify(comparable(second, 0));
}

function comparable(value: unknown, depth: number): unknown {
  // Of a view, devalue would encode the whole buffer and the view's place in it.
  if (value instanceof Uint8Array) return new Uint8Array(value);
  if (depth >= MAX_SORTED) return value;
  if (Array.isArray(value)) return value.map((item) => comparable(item, depth + 1));
  if (Object.getPrototypeOf(value ?? 0) !== Object.prototype) return value;
  const entries = Object.entries(value as object).sort(([a], [b]) => (a < b ? -1 : 1));
  return { entries: entries.map(([key, item]) => [key, comparable(item, depth + 1)]) };
}

/** Node's kind of bytes, which would otherwise come back as a plain `Uint8Array`. */
function isBuffer(value: unknown): value is Uint8Array {
  return typeof Buffer === 'function' && Buffer.isBuffer(value);
}

function isPlainJson(value: unknown, depth: number): boolean {
  if (typeof value === 'number') return Number.isFinite(value) && !Object.is(value, -0);
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return true;
  if (typeof value !== 'object' || depth > MAX_DEPTH) return false;
  const isPlain = (item: unknown): boolean => isPlainJson(item, depth + 1);
  if (Array.isArray(value)) return Array.from(value).every(isPlain);
  return Object.getPrototypeOf(value) === Object.prototype && Object.values(value).every(isPlain);
}
