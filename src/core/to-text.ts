/** A value as a model should read it: a string as it is, and anything else as JSON. */
export function toText(value: unknown): string | undefined {
  if (typeof value === 'string') return value;
  return JSON.stringify(value, (_key, item: unknown) => {
    if (item instanceof Map) return Object.fromEntries(item);
    if (item instanceof Set) return [...item];
    return typeof item === 'bigint' ? String(item) : item;
  });
}
