import type { IncomingMessage } from 'node:http';
import type * as z from 'zod';
import { ApiError } from '../../api/api-error.js';
import type { Route } from '../../api/routes/route.js';
import type { BodyOf } from '../../api/routes.js';
import { id as idSchema } from '../../api/schemas.js';
import { newId } from '../../core/ids.js';
import { type ContentPart, textContent } from '../../core/messages.js';
import { describeIssues } from '../../core/schema.js';
import { toContent } from '../../core/user-input.js';
import { measureJson } from '../measure-json.js';
import { LIMITS } from './limits.js';

export function checked<T>(what: string, schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value, {
    error: ({ input }) => (input === undefined ? 'is missing' : undefined),
  });
  if (!error) return data;
  throw new ApiError(
    400,
    'usage',
    `The ${what} is not right:\n${describeIssues(error).slice(0, 2_000)}`,
  );
}

/** The body that a route takes. An empty one is `{}`. */
export async function readBody(
  incoming: IncomingMessage,
  route: Pick<Route, 'body' | 'isLarge' | 'format'>,
): Promise<unknown> {
  if (!route.body) return undefined;
  const text = await readText(incoming, route.isLarge ? LIMITS.largeBodyBytes : LIMITS.bodyBytes);
  return checked('body', route.body, route.format === 'text' ? text : parseJson(text || '{}'));
}

/** A request that gives none gets a new one. */
export function idempotencyKey(header: string | undefined): string {
  return checked('Idempotency-Key', idSchema, header ?? newId());
}

export function tooLarge(mostBytes: number): ApiError {
  return new ApiError(413, 'usage', `The body is over ${mostBytes / 1e6} MB.`);
}

async function readText(incoming: IncomingMessage, most: number): Promise<string> {
  if (Number(incoming.headers['content-length']) > most) throw tooLarge(most);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > most) break;
      chunks.push(chunk);
    }
  } catch {
    throw new ApiError(400, 'usage', 'The body was cut off.');
  }
  if (size > most) throw tooLarge(most);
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

export function contentOf({ text, images = [] }: BodyOf<'send'>): ContentPart[] {
  return toContent(images.length > 0 ? [...(text ? textContent(text) : []), ...images] : text);
}
