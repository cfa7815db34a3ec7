// Reads a call's arguments as its tool's schema names and types them, before any guard sees them.
import { preview } from './clip.js';
import { isNestedDeeperThan, isObject, type Json, type JsonObject } from './json.js';
import { MAX_ARGUMENT_DEPTH } from './messages.js';
import { someOf } from './wording.js';

/**
 * Translates an argument of another agent's tool into this tool's. `others` are the arguments beside
 * it, by their `plainName`. Returns undefined if this value has no single meaning here.
 */
export type Spelling = (value: Json, others: JsonObject) => JsonObject | undefined;

/** A tool's spellings, by `plainName`. They apply at any depth of its arguments. */
export type Spellings = ReadonlyMap<string, Spelling>;

/** The keywords of JSON Schema that matter here. An MCP server's schema may be malformed. */
interface Schema {
  $ref?: string;
  type?: string | string[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  const?: Json;
  enum?: Json[];
  items?: Schema;
  properties?: Record<string, Schema>;
  nullable?: boolean;
  additionalProperties?: Schema | boolean;
  patternProperties?: unknown;
}

/**
 * `filePath`, `file_path` and `file-path` are all `filepath`. Whatever may carry a meaning stays:
 * the sign of `-created`, the dash of `1-2`, and the case of a lone letter, as in `-l` and `-L`.
 */
export function plainName(name: string): string {
  if (/^-?.$/.test(name)) return name;
  return name.toLowerCase().replace(/(?<=[a-z])[-_](?=[a-z\d])|(?<=\d)[-_](?=[a-z])/g, '');
}

/**
 * Renames and converts the arguments that have one possible meaning: `{ filePath, limit: "20" }`
 * becomes `{ file_path, limit: 20 }`. Throws if an argument would be ignored, with the names to use.
 * Whether the values are valid is for the tool to check.
 */
export function understandArguments(
  tool: { name: string; inputSchema: JsonObject; spellings?: Spellings },
  input: JsonObject,
): JsonObject {
  const reader = new ArgumentReader(tool.inputSchema, tool.spellings);
  const understood = reader.read(input, tool.inputSchema, '') as JsonObject;
  if (reader.problems.length === 0) return understood;
  const problems = reader.problems.slice(0, 20).map((problem) => `- ${problem}`);
  throw new Error(
    `${tool.name} did not run. Correct the arguments, and call it again:\n${problems.join('\n')}`,
  );
}

class ArgumentReader {
  readonly problems: string[] = [];
  readonly #root: Schema;
  readonly #spellings: Spellings | undefined;

  constructor(root: Schema, spellings?: Spellings) {
    this.#root = root;
    this.#spellings = spellings;
  }

  /** `at` locates the value for a message, such as `edits[0].`, and is empty at the top. */
  read(given: Json, schema: Schema, at: string): Json {
    const forms = this.#formsOf(schema);
    const fits = (value: Json) => forms.some((form) => hasType(form, value));
    const value = [given, ...otherReadings(given)].find(fits) ?? given;
    const typed = forms.filter((it) => hasType(it, value));
    const likely = typed.filter((it) => !isRuledOut(it, value));
    const [form, ...more] = likely.length > 0 ? likely : typed;
    if (!form) return value;
    if (isObject(value)) return this.#readObject(value, mergeForms([form, ...more], at), at);
    if (more.length > 0) return value;
    if (typeof value === 'string') return sameName(value, listOf(form.enum)) ?? value;
    if (!Array.isArray(value)) return value;
    return value.map((item, n) => this.read(item, form.items ?? {}, `${at.slice(0, -1)}[${n}].`));
  }

  #readObject(given: JsonObject, form: Schema, at: string): JsonObject {
    const fields = new Map(Object.entries(form.properties ?? {}));
    const understood = new Map<string, Json>();
    const unknown: string[] = [];
    for (const [name, value] of Object.entries(given)) {
      if (value === undefined) continue;
      const meant = this.#translate(name, given, form, at);
      if (!meant && value !== null) unknown.push(at + preview(name, 80));
      for (const [field, raw = null] of Object.entries(meant ?? {})) {
        const schema = fields.get(field) ?? Object(form.additionalProperties);
        // Models often write null for an optional argument that they mean to leave out.
        const isLeftOut = raw === null && fields.has(field);
        if (isLeftOut && !this.#formsOf(schema).some((it) => hasType(it, null))) continue;
        const read = this.read(raw, schema, `${at}${field}.`);
        if (
          understood.has(field) &&
          JSON.stringify(understood.get(field)) !== JSON.stringify(read)
        ) {
          this.problems.push(`${at}${field}: given twice, with different values`);
        }
        understood.set(field, read);
      }
    }
    if (unknown.length > 0) {
      const known = fields.size > 0 ? `Use only ${someOf([...fields.keys()], 50)}` : 'Give none';
      this.problems.push(`${someOf(unknown, 10)}: not understood. ${known}`);
    }
    return Object.fromEntries(understood);
  }

  /** The arguments that one given argument stands for, or undefined if it would be ignored. */
  #translate(name: string, given: JsonObject, form: Schema, at: string): JsonObject | undefined {
    const value = given[name] ?? null;
    const fields = Object.keys(form.properties ?? {});
    if (isOpen(form, at)) return { [name]: value };

    const spelling = value === null ? undefined : this.#spellings?.get(plainName(name));
    if (spelling) {
      const others = Object.entries(given).map(([key, it]) => [plainName(key), it]);
      const meant = spelling(value, Object.fromEntries(others));
      if (meant && Object.keys(meant).every((field) => fields.includes(field))) return meant;
    }
    const field = sameName(name, fields);
    return field === undefined ? undefined : { [field]: value };
  }

  /** The alternatives that a schema allows, with references followed. */
  #formsOf(given: Schema, seen = new Set<Schema>()): Schema[] {
    const schema: Schema = Object(given);
    if (seen.has(schema)) return [];
    seen.add(schema);
    if (typeof schema.$ref === 'string' && !schema.properties) {
      const keys = schema.$ref.split('/').slice(1);
      const target = keys.reduce((parent, key) => Object(parent)[key], this.#root);
      return this.#formsOf(target, seen);
    }
    const { anyOf, oneOf, ...shared } = schema;
    const alternatives = listOf(anyOf ?? oneOf);
    if (alternatives.length === 0) return [schema];
    return alternatives
      .flatMap((it) => this.#formsOf(it, seen))
      .map((form) => ({
        ...shared,
        ...form,
        ...(shared.properties && { properties: { ...form.properties, ...shared.properties } }),
      }));
  }
}

/** What a value may have been meant as, if its own type does not fit. */
function otherReadings(value: Json): Json[] {
  if (isObject(value)) return [[value]];
  // A fraction or a huge number may have lost digits: 1.10 is not "1.1".
  if (Number.isSafeInteger(value)) return [String(value), [value]];
  if (typeof value !== 'string') return [];
  const parsed = parseJson(/^(true|false)$/i.test(value) ? value.toLowerCase() : value);
  // "a.ts, b.ts" may be one item or two.
  const asList = /^[^\s,[]+$/.test(value) ? [[value]] : [];
  return parsed === undefined ? asList : [parsed, ...asList];
}

function parseJson(text: string): Json | undefined {
  try {
    const value: Json = JSON.parse(text);
    const hasLostDigits = typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER;
    return hasLostDigits || isNestedDeeperThan(value, MAX_ARGUMENT_DEPTH) ? undefined : value;
  } catch {
    return undefined;
  }
}

function hasType({ type, nullable }: Schema, value: Json): boolean {
  if (type === undefined || (nullable && value === null)) return true;
  const own = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  return [type].flat().some((it) => it === own || (it === 'integer' && own === 'number'));
}

/** In a union, a field such as `kind: "circle"` rules out the forms of the other kinds. */
function isRuledOut({ properties }: Schema, value: Json): boolean {
  return Object.entries(properties ?? {}).some(([name, field]) => {
    const given = isObject(value) ? value[name] : undefined;
    const [only, ...more] = field?.const === undefined ? listOf(field?.enum) : [field.const];
    return given !== undefined && only !== undefined && more.length === 0 && only !== given;
  });
}

/** Of several possible forms, any one's fields are allowed. */
function mergeForms(forms: [Schema, ...Schema[]], at: string): Schema {
  if (forms.length === 1) return forms[0];
  const names = forms.flatMap(({ properties }) => Object.keys(properties ?? {}));
  const fieldsNamed = (name: string) =>
    forms.flatMap((form) => form.properties?.[name] ?? (isOpen(form, at) ? {} : []));
  return {
    properties: Object.fromEntries(names.map((name) => [name, { anyOf: fieldsNamed(name) }])),
    additionalProperties: forms.some((form) => isOpen(form, at)),
  };
}

/**
 * Whether an object takes fields that it does not list. JSON Schema's default is that it does, but
 * most tools then ignore them, so a schema that lists its fields has to say so.
 */
function isOpen(form: Schema, at: string): boolean {
  const { properties, additionalProperties, patternProperties, allOf, $ref } = form;
  if (patternProperties || allOf || $ref) return true;
  if (additionalProperties !== undefined) return additionalProperties !== false;
  return !properties || (at !== '' && Object.keys(properties).length === 0);
}

/** The one name that is `given`, or that has the same `plainName`. */
function sameName(given: string, names: readonly Json[]): string | undefined {
  if (names.includes(given)) return given;
  const [name, ...more] = names
    .filter((it) => typeof it === 'string')
    .filter((it) => plainName(it) === plainName(given));
  return more.length === 0 ? name : undefined;
}

function listOf<T>(list: T[] | undefined): T[] {
  return Array.isArray(list) ? list : [];
}
