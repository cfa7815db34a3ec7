// The tools' schemas as a llama.cpp grammar (GBNF). node-llama-cpp's own converter would make every
// optional argument required. Bounds, patterns and formats are left to each tool's own check.

import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { CALL_OPENING, CALL_TAIL, callHead, spacedJson } from './call-format.js';

/** With more calls per reply, a small model starts to build on results that it has made up. */
const MAX_CALLS = 4;
/** llama.cpp writes a counted repetition out in full, and refuses a long one. */
const LONGEST_COUNT = 32;

const JSON_RULES = String.raw`
string ::= "\"" ([^"\\\x00-\x1F] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
integer ::= "-"? ("0" | [1-9] [0-9]{0,15})
number ::= integer ("." [0-9]{1,16})? ([eE] [-+]? [0-9]{1,2})?
boolean ::= "true" | "false"
null ::= "null"
any ::= string | number | boolean | null | "[" (any (", " any)*)? "]" | "{" (member (", " member)*)? "}"
member ::= string ": " any
`;

/** All that may follow a reply's first opening tag. */
export function callGrammar(tools: readonly { name: string; inputSchema: object }[]): string {
  const rules: string[] = [];
  const calls = tools.map(({ name, inputSchema }) => {
    const input = new SchemaRules(inputSchema, rules).nameOf(inputSchema);
    return `${literal(callHead(name))} ${input}`;
  });
  return [
    `root ::= call (${literal(`\n${CALL_OPENING}`)} call){0,${MAX_CALLS - 1}}`,
    `call ::= (${calls.join(' | ')}) ${literal(CALL_TAIL)}`,
    ...rules,
    JSON_RULES.trimStart(),
  ].join('\n');
}

/** Adds a rule to `rules` for each part of one schema. */
class SchemaRules {
  readonly #root: object;
  readonly #rules: string[];
  readonly #names = new Map<JsonObject, string>();

  constructor(root: object, rules: string[]) {
    this.#root = root;
    this.#rules = rules;
  }

  nameOf(schema: unknown): string {
    if (!isObject(schema)) return 'any';
    const known = this.#names.get(schema);
    if (known) return known;
    // The rule is named before its body is built, because the body may refer back to it.
    const index = this.#rules.push('') - 1;
    const name = `r${index}`;
    this.#names.set(schema, name);
    this.#rules[index] = `${name} ::= ${this.#choices(schema, new Set()).join(' | ') || 'any'}`;
    return name;
  }

  /** `seen` stops a reference that leads to itself with no bracket between. */
  #choices(schema: unknown, seen: Set<unknown>): string[] {
    if (!isObject(schema)) return ['any'];
    if (seen.has(schema)) return [];
    seen.add(schema);
    if (typeof schema.$ref === 'string') return this.#choices(this.#follow(schema.$ref), seen);
    const values = schema.const === undefined ? schema.enum : [schema.const];
    if (Array.isArray(values)) return values.map((value) => literal(spacedJson(value)));
    if (schema.properties) return this.#typed(schema, schema.type ?? 'object');
    const { anyOf, oneOf, allOf } = schema;
    const branches = listOf(anyOf ?? oneOf ?? (listOf(allOf).length === 1 ? allOf : []));
    if (branches.length > 0) return branches.flatMap((branch) => this.#choices(branch, seen));
    return this.#typed(schema, schema.type);
  }

  #typed(schema: JsonObject, types: Json | undefined): string[] {
    return [types].flat().map((type) => {
      if (type === 'object') return this.#object(schema);
      if (type === 'array') return this.#array(schema);
      return ['string', 'integer', 'number', 'boolean', 'null'].find((it) => it === type) ?? 'any';
    });
  }

  /** The required members in order, and then the optional ones in any. */
  #object({ properties, required, additionalProperties: others }: JsonObject): string {
    const declared = isObject(properties) ? properties : {};
    const member = (key: string): string =>
      `${literal(`${JSON.stringify(key)}: `)} ${this.nameOf(declared[key] ?? others)}`;
    const needed = [...new Set([...Object.keys(declared), ...listOf(required).map(String)])].filter(
      (key) => listOf(required).includes(key),
    );
    const optional = Object.keys(declared).filter((key) => !needed.includes(key));
    const isOpen = others === undefined ? Object.keys(declared).length === 0 : others !== false;
    const extra = [
      ...optional.map(member),
      ...(isOpen ? [`string ": " ${this.nameOf(others)}`] : []),
    ];
    const most = isOpen ? Number.POSITIVE_INFINITY : optional.length;
    return `"{" ${commaList(needed.map(member), extra.join(' | '), most)} "}"`;
  }

  #array({ prefixItems, items, minItems, maxItems }: JsonObject): string {
    const tuple = listOf(prefixItems ?? items).map((item) => this.nameOf(item));
    const item = this.nameOf(items);
    const least = Math.min(Number(minItems) || 0, LONGEST_COUNT);
    const first = Array.from(
      { length: Math.max(least, tuple.length) },
      (_, at) => tuple[at] ?? item,
    );
    const isClosed = items === false || (tuple.length > 0 && !isObject(items));
    const limit = typeof maxItems === 'number' ? Math.floor(maxItems) : Number.POSITIVE_INFINITY;
    return `"[" ${commaList(first, item, isClosed ? 0 : limit - first.length)} "]"`;
  }

  /** What a reference within the schema points at. An unresolved reference allows any value. */
  #follow(reference: string): unknown {
    const [origin, ...steps] = reference.split('/');
    if (origin !== '#') return undefined;
    const keys = steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
    return keys.reduce<unknown>((at, key) => Object(at)[key], this.#root);
  }
}

/** `first`, and then up to `most` of `extra`, with commas between. */
function commaList(first: string[], extra: string, most: number): string {
  const upTo = (count: number): string => {
    if (count <= 0) return '';
    return `(", " (${extra}))${count > LONGEST_COUNT ? '*' : `{0,${count}}`}`;
  };
  if (first.length > 0) return `${first.join(' ", " ')} ${upTo(most)}`;
  return most > 0 ? `((${extra}) ${upTo(most - 1)})?` : '';
}

function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

/** GBNF quotes text as JSON does. */
function literal(text: string): string {
  return JSON.stringify(text);
}
