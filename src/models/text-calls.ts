// Tool calls that a small model wrote as text, in a form that its server did not recognise.

import { isObject, type Json } from '../core/json.js';
import type { ToolSpec } from '../core/model.js';
import { bracketedLength, tryParse } from './json-text.js';

/** `json` is the arguments, which may be broken. */
type TextCall = { name: string; json: string };

/** Calls, and the text that follows them. */
type Parsed = { calls: TextCall[]; rest: string };

const WRAPPERS = ['tool_call', 'function_call', 'tool', 'tools', 'tool_response'];

/** What a tagged call starts with. */
export const OPENINGS = [...WRAPPERS.map((tag) => `<${tag}>`), '<function='];

/** A tag counts at the start of a line or of a sentence. */
const TAG = new RegExp(`(?<=^[ \\t]*|[.!] *)(${OPENINGS.join('|')})`, 'gm');
const WRAPPER_TAGS = new RegExp(`^(\\s*</?(${WRAPPERS.join('|')})>)*\\s*`);
const INTRODUCES_EXAMPLE = /\b(example|for instance|e\.g|like (this|so)|looks? like)\b.{0,60}$/i;
const MADE_UP_RESULT = /^\s*(<\/\w+>\s*)?<tool_response>/;
const CALL_START = /^[[\s]*\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"(arguments|parameters)"/;
/** Arguments that `readArguments` reports as truncated. */
const UNFINISHED = '{';

/**
 * Finds the calls that end a reply, and where they start. Bare JSON counts only as the whole reply.
 * A call in a code block, or between pieces of prose, is an example. The exception is a reply that
 * opens with a tagged call: there the model failed to stop, and made up the result that follows.
 */
export function findTextCalls(
  text: string,
  tools: readonly ToolSpec[],
): { start: number; calls: TextCall[] } | undefined {
  const unfenced = text.trim().replace(/^```(?:json|xml)?[ \t]*\n([\s\S]*)```$/, '$1');
  const whole = parseAll(unfenced, tools);
  if (whole) return { start: 0, calls: whole };

  // Only the first tag can start the calls: a later one may lie inside another call's arguments.
  for (const { index: start } of text.matchAll(TAG)) {
    const prose = text.slice(0, start).trimEnd();
    if (prose.split('```').length % 2 === 0) continue;
    if (INTRODUCES_EXAMPLE.test(prose)) return undefined;
    const calls = parseAll(text.slice(start), tools, prose === '');
    return calls && { start, calls };
  }
  return undefined;
}

/** Undefined unless the whole text is calls of known tools. With `mayRunOn`, other text may follow. */
function parseAll(
  text: string,
  tools: readonly ToolSpec[],
  mayRunOn = false,
): TextCall[] | undefined {
  const isKnown = (call: TextCall): boolean => tools.some((tool) => tool.name === call.name);
  const calls: TextCall[] = [];
  let rest = text.replace(WRAPPER_TAGS, '');
  while (rest) {
    const parsed = rest.startsWith('<') ? parseXml(rest, tools) : parseJson(rest);
    if (!parsed?.calls.every(isKnown)) return mayRunOn && calls.length > 0 ? calls : undefined;
    calls.push(...parsed.calls);
    if (MADE_UP_RESULT.test(parsed.rest)) break;
    rest = parsed.rest.replace(WRAPPER_TAGS, '');
  }
  return calls.length > 0 ? calls : undefined;
}

/** `{"name": …, "arguments": {…}}`, or an array of these. */
function parseJson(text: string): Parsed | undefined {
  if (!/^[[{]/.test(text)) return undefined;
  const length = bracketedLength(text) ?? text.length;
  const rest = text.slice(length);
  const value = tryParse(text.slice(0, length));
  if (value === undefined) {
    // Passed on whole, it reads as truncated or malformed, and the model is told so.
    const [, name] = CALL_START.exec(text) ?? [];
    const json = text.slice(0, length).replace(/^\[\s*/, UNFINISHED);
    return name ? { calls: [{ name, json }], rest } : undefined;
  }
  const calls = (Array.isArray(value) ? value : [value]).map(toCall);
  return calls.every((call) => call !== undefined) ? { calls, rest } : undefined;
}

function toCall(value: Json): TextCall | undefined {
  if (!isObject(value)) return undefined;
  const call = isObject(value.function) ? value.function : value;
  const { name, arguments: input, parameters, id: _id, type: _type, ...other } = call;
  // With other keys it is data, such as the tool's own definition.
  if (typeof name !== 'string' || Object.keys(other).length > 0) return undefined;
  const given = input ?? parameters ?? {};
  return { name, json: typeof given === 'string' ? given : JSON.stringify(given) };
}

/** `<function=NAME><parameter=KEY>VALUE</parameter></function>`, or JSON between those tags. */
function parseXml(text: string, tools: readonly ToolSpec[]): Parsed | undefined {
  const [opening, name] = /^<function=([^>\s]+)>\s*/.exec(text) ?? [];
  if (!opening || !name) return undefined;
  const { properties } = tools.find((tool) => tool.name === name)?.inputSchema ?? {};
  const entries: [string, Json][] = [];
  const parameter = /<parameter=([^>\s]+)>\n?([\s\S]*?)\n?<\/parameter>\s*/gy;
  let rest = text.slice(opening.length);
  for (const [whole, key = '', value = ''] of rest.matchAll(parameter)) {
    entries.push([key, toValue(value, isObject(properties) ? properties[key] : undefined)]);
    rest = rest.slice(whole.length);
  }
  const inline = rest.startsWith('{') ? rest.slice(0, bracketedLength(rest)) : '';
  const [closing] = /^\s*<\/function>/.exec(rest.slice(inline.length)) ?? [];
  if (!closing) {
    const isProse = !/^([<{]|$)/.test(rest);
    return isProse ? undefined : { calls: [{ name, json: UNFINISHED }], rest: '' };
  }
  const json = inline || JSON.stringify(Object.fromEntries(entries));
  return { calls: [{ name, json }], rest: rest.slice(inline.length + closing.length) };
}

/** The XML form has no types, so the schema decides whether `42` is a number or a file's content. */
function toValue(text: string, schema: Json | undefined): Json {
  const variants = isObject(schema) ? [schema, schema.anyOf].flat().filter(isObject) : [];
  if (variants.some(({ type }) => [type].flat().includes('string'))) return text;
  const value = tryParse(text.replace(/^(True|False)$/, (word) => word.toLowerCase()));
  return value === undefined ? text : value;
}
