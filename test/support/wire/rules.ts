// What the wire formats share: framing, signatures, and rules that several providers have.
import { createHash } from 'node:crypto';

export const sse = (data) => `data: ${JSON.stringify(data)}\n\n`;

export const namedSse = (data) => `event: ${data.type}\n${sse(data)}`;

/** Text in two pieces, so that every client has to join deltas. */
export function halves(text = '') {
  const characters = [...text];
  const middle = Math.ceil(characters.length / 2);
  return [characters.slice(0, middle).join(''), characters.slice(middle).join('')].filter(Boolean);
}

export const isBlank = (text) => typeof text !== 'string' || text.trim() === '';

export const isObject = (value) =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The text of a `content` field, be it a string or a list of blocks. */
export const textIn = (content) =>
  Array.isArray(content) ? content.map((block) => block.text ?? '').join('') : (content ?? '');

export function* stringsIn(value) {
  if (typeof value === 'string') yield value;
  else if (typeof value === 'object' && value !== null) {
    for (const item of Object.values(value)) yield* stringsIn(item);
  }
}

/** Opaque state that is valid only beside the same `facts`. */
export function sign(...facts) {
  const json = JSON.stringify(facts, (key, value) => (key === 'cache_control' ? undefined : value));
  return `signed-${createHash('sha256').update(json).digest('hex').slice(0, 24)}`;
}

/** Signatures that `sign` did not make pass, so that a test may invent a history. */
export const isMisplaced = (signature, ...facts) =>
  signature.startsWith('signed-') && signature !== sign(...facts);

export function* toolRules(tools, namePattern) {
  const names = new Set();
  for (const { name, schema } of tools) {
    if (!namePattern.test(name)) yield `tool name ${name} does not match ${namePattern}`;
    if (names.has(name)) yield `tool names must be unique: ${name}`;
    names.add(name);
    if (schema === undefined) continue;
    if (schema.type !== 'object') yield `the schema of ${name} must have type "object"`;
    if (schema.anyOf || schema.oneOf || schema.allOf) {
      yield `the schema of ${name} must not have oneOf, allOf or anyOf at the top level`;
    }
  }
}

export function* uniqueIdRules(ids) {
  if (new Set(ids).size < ids.length) yield 'tool call ids must be unique';
}

export function* argumentRules(json) {
  try {
    if (!isObject(JSON.parse(json))) yield 'function arguments must be a JSON object';
  } catch {
    yield 'function arguments must be valid JSON';
  }
}

/** Only the first bytes are read: PNG, JPEG, GIF and WebP, as they start in base64. */
export function* imageRules(base64) {
  if (!/^(iVBORw0KGg|\/9j\/|R0lGOD|UklGR)/.test(base64)) yield 'Could not process image';
}

export const base64Of = (dataUrl) => dataUrl.slice(dataUrl.indexOf(',') + 1);
