import type { IncomingMessage } from 'node:http';
import { ApiError } from '../../api/api-error.js';
import type { Route } from '../../api/routes/route.js';
import { validate } from '../../api/validate.js';
import { measureJson } from '../measure-json.js';
import { LIMITS } from './limits.js';

/** Reads and validates a request's body. An empty body counts as `{}`. */
export async function readBody(
  incoming: IncomingMessage,
  route: Pick<Route, 'body' | 'isLarge' | 'format'>,
): Promise<unknown> {
  if (!route.body) return undefined;
  const text = await readText(incoming, route.isLarge ? LIMITS.largeBodyBytes : LIMITS.bodyBytes);
  return validate('body', route.body, route.format === 'text' ? text : parseJson(text || '{}'));
}

export function tooLarge(maxBytes: number): ApiError {
  return new ApiError(413, 'usage', `The body is over ${maxBytes / 1e6} MB.`);
}

async function readText(incoming: IncomingMessage, maxBytes: number): Promise<string> {
  if (Number(incoming.headers['content-length']) > maxBytes) throw tooLarge(maxBytes);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > maxBytes) break;
      chunks.push(chunk);
    }
  } catch {
    throw new ApiError(400, 'usage', 'The body was cut off.');
  }
  if (size > maxBytes) throw tooLarge(maxBytes);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new ApiError(400, 'usage', 'The body is not UTF-8.');
  }
}

export function parseJson(text: string): unknown {
  const { depth, values } = measureJson(text, LIMITS.values);
  if (depth > LIMITS.nesting)
    throw new ApiError(400, 'usage', `The body is nested over ${LIMITS.nesting} deep.`);
  if (values > LIMITS.values)
    throw new ApiError(400, 'usage', `The body has over ${LIMITS.values} values.`);
  try {
    return JSON.parse(text);
  } catch {
    throw new ApiError(400, 'usage', 'The body is not valid JSON.');
  }
}
