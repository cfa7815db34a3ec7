import type { Json, JsonObject } from '../core/json.js';
import { isObject } from '../core/json.js';

const MAX_DEPTH = 32;
const MAX_NODES = 2_000;
const MAX_CHARACTERS = 50_000;

const TYPES: Json[] = ['string', 'number', 'integer', 'boolean', 'array', 'object', 'null'];
/** Anthropic's rule for argument names, which is the strictest of the providers. */
const ARGUMENT_NAME = /^[\w.-]{1,64}$/;

/** Keywords that are copied unchanged, with their types. Providers may reject any other keyword. */
const COPIED_KEYWORDS: Record<string, string | undefined> = Object.fromEntries([
  ...['description', 'format', 'pattern'].map((key) => [key, 'string']),
  ...'minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems'
    .split(' ')
    .map((key) => [key, 'number']),
]);

/**
 * Converts an MCP tool's schema to the subset of JSON Schema that every provider accepts. The
 * result may be looser than the original, which the server still enforces. Throws the reason if the
 * schema cannot be converted.
 */
export function adaptSchema(given: unknown): JsonObject {
  const root = given ?? {};
  if (!isObject(root)) throw new Error('its schema is not an object');
  let nodes = 0;

  function adapt(schema: Json | undefined, references: string[], depth: number): JsonObject {
    if (depth > MAX_DEPTH || ++nodes > MAX_NODES) throw new Error('its schema is too large');
    if (!isObject(schema)) return {};
    const { $ref, ...rest } = schema;
    if (typeof $ref !== 'string') return simplified(rest, (it) => adapt(it, references, depth + 1));
    const target = resolveReference(root as JsonObject, $ref);
    // Expand a recursive reference once. Below that, keep only its type.
    if (references.includes($ref)) return adapt({ type: target.type }, references, depth + 1);
    return adapt({ ...target, ...rest }, [...references, $ref], depth + 1);
  }

  const schema = adapt(root, ['#'], 0);
  if (schema.type !== undefined && schema.type !== 'object') {
    throw new Error('its arguments are not an object');
  }
  const invalidName = argumentsOf(schema).find((name) => !ARGUMENT_NAME.test(name));
  if (invalidName !== undefined)
    throw new Error(`providers refuse the name of its argument "${invalidName}"`);
  if (JSON.stringify(schema).length > MAX_CHARACTERS) throw new Error('its schema is too large');
  return { ...schema, type: 'object' };
}

function simplified(schema: JsonObject, adapt: (child?: Json) => JsonObject): JsonObject {
  const { properties, required, additionalProperties: others, items, prefixItems } = schema;
  const result: JsonObject = Object.fromEntries(
    Object.entries(schema).filter(
      ([key, it]) => key === 'default' || typeof it === COPIED_KEYWORDS[key],
    ),
  );
  const values = 'const' in schema ? [schema.const ?? null] : schema.enum;
  if (Array.isArray(values) && values.length > 0) result.enum = values;

  if (isObject(properties)) {
    const entries = Object.entries(properties).map(([name, it]) => [name, adapt(it)]);
    result.properties = Object.fromEntries(entries);
    const names = Object.keys(properties).filter((name) => listOf(required).includes(name));
    if (names.length > 0) result.required = names;
  }
  if (others === false) result.additionalProperties = false;
  if (isObject(others)) result.additionalProperties = adapt(others);
  if (takesUnlisted(schema)) result.additionalProperties = {};

  const named = [schema.type ?? [], schema.type && schema.nullable === true ? 'null' : []].flat();
  const types = [...new Set(named)].filter((it) => TYPES.includes(it));
  const ofType = (type: Json): JsonObject => {
    if (type !== 'array') return { type };
    const kinds = [...listOf(prefixItems), items].flat().filter(isObject).map(adapt);
    return { type, items: kinds.length > 1 ? { anyOf: kinds } : (kinds[0] ?? {}) };
  };
  if (types.length > 1) result.anyOf = types.map(ofType);
  else if (types[0]) Object.assign(result, ofType(types[0]));

  const choices = listOf(schema.anyOf ?? schema.oneOf).map(adapt);
  if (choices.length > 0) result.anyOf = choices;
  return listOf(schema.allOf).map(adapt).reduce(merged, result);
}

/** Tenon refuses an argument that a schema does not list, unless the schema says that it takes more. */
function takesUnlisted(schema: JsonObject): boolean {
  const { properties, required, additionalProperties: others, patternProperties } = schema;
  if (!isObject(properties)) return false;
  const needsMore = listOf(required).some((it) => typeof it === 'string' && !(it in properties));
  return others === true || isObject(patternProperties) || (others === undefined && needsMore);
}

function merged(a: JsonObject, b: JsonObject): JsonObject {
  const both = { ...b, ...a };
  if (!isObject(a.properties) || !isObject(b.properties)) return both;
  const required = [...new Set([...listOf(a.required), ...listOf(b.required)])];
  return { ...both, properties: { ...b.properties, ...a.properties }, required };
}

/**
 * The argument names, including those of a top-level union, which is flattened into one object
 * before it is sent to a provider.
 */
function argumentsOf({ properties, anyOf }: JsonObject): string[] {
  const own = isObject(properties) ? Object.keys(properties) : [];
  return [...own, ...listOf(anyOf).filter(isObject).flatMap(argumentsOf)];
}

function resolveReference(root: JsonObject, reference: string): JsonObject {
  const [start, ...keys] = reference.split('/');
  let target: unknown = start === '#' ? root : undefined;
  for (const key of keys) {
    target = Object(target)[percentDecoded(key).replaceAll('~1', '/').replaceAll('~0', '~')];
  }
  if (isObject(target)) return target;
  throw new Error(`its schema refers to ${reference}, which is not in it`);
}

function percentDecoded(key: string): string {
  return new URLSearchParams(`=${key.replace(/[+&]/g, encodeURIComponent)}`).get('') ?? key;
}

function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}
