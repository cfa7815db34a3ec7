// Every route under /v1. The server checks requests with this table, the client takes its types from it, and so does the OpenAPI document.
import type * as z from 'zod';
import { ACCOUNTS } from './routes/accounts.js';
import { AGENTS } from './routes/agents.js';
import { HOSTING } from './routes/hosting.js';
import { RELAY } from './routes/relay.js';
import type { Route } from './routes/route.js';
import { THREADS } from './routes/threads.js';
import { jsonObject } from './schemas.js';

export const ROUTES = {
  ...THREADS,
  ...RELAY,
  ...HOSTING,
  ...AGENTS,
  ...ACCOUNTS,
  openApi: { method: 'GET', path: '/openapi.json', summary: 'This document', reply: jsonObject },
} as const satisfies Record<string, Route>;

export type RouteName = keyof typeof ROUTES;

type ParamNames<Path> = Path extends `${string}:${infer Rest}`
  ? Rest extends `${infer Name}/${infer More}`
    ? Name | ParamNames<More>
    : Rest
  : never;

type SchemaOf<N extends RouteName, Key extends string> =
  (typeof ROUTES)[N] extends Record<Key, infer Schema> ? Schema : z.ZodUndefined;

export type ParamsOf<N extends RouteName> = Record<ParamNames<(typeof ROUTES)[N]['path']>, string>;
export type QueryOf<N extends RouteName> = z.output<SchemaOf<N, 'query'>>;
export type BodyOf<N extends RouteName> = z.output<SchemaOf<N, 'body'>>;
export type BodyFor<N extends RouteName> = z.input<SchemaOf<N, 'body'>>;
export type ReplyOf<N extends RouteName> = z.output<SchemaOf<N, 'reply'>>;
