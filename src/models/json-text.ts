// Reading JSON that a model or a server wrote, and that may be broken.

import { isObject, type Json } from '../core/json.js';
import type { ToolCall } from '../core/messages.js';

export function tryParse(text: string): Json | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The length of the object or array that starts `text`, or undefined if it never closes. */
export function bracketedLength(text: string): number | undefined {
  let depth = 0;
  let inString = false;
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === '"') inString = !inString;
    else if (inString) index += character === '\\' ? 1 : 0;
    else if (character === '{' || character === '[') depth++;
    else if ((character === '}' || character === ']') && --depth === 0) return index + 1;
  }
  return undefined;
}

/** A call's arguments. Broken ones are never repaired, since half of a file would be written. */
export function readArguments(json: string): Pick<ToolCall, 'input' | 'problem'> {
  const text = json.trim();
  const input = text === '' ? {} : tryParse(text);
  if (isObject(input)) return { input };
  const endsEarly = text.startsWith('{') && bracketedLength(text) === undefined;
  return { input: {}, problem: endsEarly ? 'truncated' : 'malformed' };
}
