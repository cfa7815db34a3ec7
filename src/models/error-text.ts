// Finds the sentence for people in a provider's error, which gateways wrap in errors of their own.
import { isObject, type Json } from '../core/json.js';
import { bracketedLength, tryParse } from './json-text.js';

const MAX_DEPTH = 20;
const JSON_START = /(?:b?['"])?(\[?\{\s*\\?['"])/;
/** For what is not quite JSON, such as a Python dict or a body that was cut off. */
const QUOTED_MESSAGE = /['"]message\\?['"]:\s*\\?(['"])(.*?)\\?\1\s*[,}]/s;

export function errorText(body: string): string {
  const title = /<title>([^<]*)/i.exec(body)?.[1];
  return textIn(tryParse(body) ?? title ?? body, MAX_DEPTH);
}

function textIn(value: Json | undefined, depth: number): string {
  if (depth === 0) return '';
  if (typeof value === 'string') return withoutJson(value, depth - 1);
  if (Array.isArray(value)) return textIn(value[0], depth - 1);
  if (!isObject(value)) return '';
  const { error, response, message, Message, detail, errors, msg, loc, code, type } = value;
  const fields = isObject(error) ? [error, message] : [message, error];
  const said = [...fields, Message, detail, errors, msg, response, code, type]
    .map((field) => textIn(field, depth - 1))
    .find(Boolean);
  // OpenRouter's own message is only "Provider returned error".
  const upstream = isObject(value.metadata) && textIn(value.metadata.raw, depth - 1);
  // FastAPI names the field that it refuses apart from the message.
  return [Array.isArray(loc) && loc.join('.'), said, upstream].filter(Boolean).join(': ');
}

function withoutJson(text: string, depth: number): string {
  const match = JSON_START.exec(text);
  if (!match) return text.trim();
  const rest = text.slice(text.indexOf(match[1] ?? '', match.index));
  const parsed = tryParse(rest.slice(0, bracketedLength(rest)));
  const inner = textIn(parsed ?? QUOTED_MESSAGE.exec(rest)?.[2], depth);
  return `${text.slice(0, match.index)}${inner}`.trim();
}
