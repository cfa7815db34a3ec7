import type { IncomingMessage } from 'node:http';
import type * as z from 'zod';
import { ApiError } from '../../api/api-error.js';
import type { Route } from '../../api/routes.js';
import { describeIssues } from '../../core/schema.js';
import { LIMITS } from './limits.js';

export function checked<T>(what: string, schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  throw new ApiError(
    400,
    'usage',
    `The ${what} is not right:\n${describeIssues(error).slice(0, 2_000)}`,
  );
}

/** The body that a route takes. An empty one is `{}`. */
export async function readBody(incoming: IncomingMessage, route: Route): Promise<unknown> {
  if (!route.body) return undefined;
  const text = await readText(incoming, route.isLarge ? LIMITS.largeBodyBytes : LIMITS.bodyBytes);
  return checked('body', route.body, route.format === 'text' ? text : parse(text || '{}'));
}

async function readText(incoming: IncomingMessage, most: number): Promise<string> {
  const tooLarge = () => new ApiError(413, 'usage', `The body is over ${most / 1e6} MB.`);
  if (Number(incoming.headers['content-length']) > most) throw tooLarge();
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > most) throw tooLarge();
    chunks.push(chunk);
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new ApiError(400, 'usage', 'The body is not UTF-8.');
  }
}

function parse(text: string): unknown {
  if (isTooDeep(text))
    throw new ApiError(400, 'usage', `The body is nested over ${LIMITS.nesting} deep.`);
  try {
    return JSON.parse(text);
  } catch {
    throw new ApiError(400, 'usage', 'The body is not valid JSON.');
  }
}

/** Before it is parsed, since megabytes of `[` would take gigabytes to hold. */
export function isTooDeep(json: string, most = LIMITS.nesting): boolean {
  let [depth, isInString] = [0, false];
  for (let at = 0; at < json.length && depth <= most; at++) {
    const character = json[at];
    if (character === '"') isInString = !isInString;
    else if (isInString) at += Number(character === '\\');
    else if (character === '[' || character === '{') depth++;
    else if (character === ']' || character === '}') depth--;
  }
  return depth > most;
}
