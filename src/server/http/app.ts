import type { HttpBindings } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { type Context, Hono } from 'hono';
import { ApiError } from '../../api/api-error.js';
import { jsonBody } from '../../api/json-stream.js';
import { type Route, successStatusOf } from '../../api/routes/route.js';
import { ROUTES, type RouteName } from '../../api/routes.js';
import { validate } from '../../api/validate.js';
import { codeOf, messageOf } from '../../core/errors.js';
import { findOwnedThread, type OwnedThread } from '../data/threads.js';
import { authenticate, type Caller } from '../data/tokens.js';
import { pageRoutes } from '../web/page.js';
import { type SignInCodes, signInRoutes, tokenOfSession } from '../web/sign-in.js';
import { ACCOUNT_ROUTES } from './account-routes.js';
import { AGENT_ROUTES } from './agent-routes.js';
import type { Handlers, Services } from './handler.js';
import { HOSTING_ROUTES } from './hosting-routes.js';
import { LIMITS, RateLimit } from './limits.js';
import { openApiDocument } from './open-api.js';
import { readBody } from './read-request.js';
import { RELAY_ROUTES } from './relay-routes.js';
import { httpStatusOf } from './status.js';
import type { Stream, Streams } from './streams.js';
import { THREAD_ROUTES } from './thread-routes.js';

type Env = { Bindings: HttpBindings; Variables: { caller: Caller } };

const HANDLERS: Handlers = {
  ...THREAD_ROUTES,
  ...RELAY_ROUTES,
  ...AGENT_ROUTES,
  ...ACCOUNT_ROUTES,
  ...HOSTING_ROUTES,
  openApi: async () => openApiDocument(),
};

const HEADERS = {
  'content-type': 'application/json',
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
};

/** Every request passes the same checks: token, rate limit, access to the thread, and the route's schemas. */
export function createApp(services: Services, streams: Streams, codes: SignInCodes): Hono<Env> {
  const { db, log } = services;
  const rates = {
    usual: new RateLimit(LIMITS.requestsPerMinute),
    relayed: new RateLimit(LIMITS.relayedPerMinute),
  };
  const app = new Hono<Env>();

  async function serve(name: RouteName, c: Context<Env>): Promise<Response> {
    const route: Route = ROUTES[name];
    const caller = c.get('caller');
    const isRelayed = name === 'relay' || name === 'report';
    const began = performance.now();
    let stream: Stream | undefined;
    let status: number = successStatusOf(route);
    try {
      (isRelayed ? rates.relayed : rates.usual).count(caller.id);
      const params = c.req.param();
      const thread = await authorise(route, caller, params.id ?? '');
      const query = route.query && validate('query', route.query, c.req.query());
      const body = await readBody(c.env.incoming, route);
      stream = route.format && streams.open(c.env.outgoing, caller);
      const request = {
        caller,
        params,
        query,
        body,
        thread,
        stream,
        header: (it: string) => c.req.header(it),
      };
      const reply = await HANDLERS[name](request as never, services);
      if (!stream) return route.reply ? json(status, reply) : new Response(null, { status });
      if (!stream.signal.aborted) stream.end();
      return RESPONSE_ALREADY_SENT;
    } catch (error) {
      const response = errorResponse(error);
      status = response.status;
      if (!stream?.hasBegun) return response;
      stream.abort();
      return RESPONSE_ALREADY_SENT;
    } finally {
      const ms = Math.round(performance.now() - began);
      // Logs the route's pattern, because the URL may hold the names of a user's files.
      if (!isRelayed || status >= 400)
        log('info', 'request', {
          route: `${route.method} ${route.path}`,
          status,
          ms,
          user: caller.id,
        });
    }
  }

  async function authorise(
    { access }: Route,
    caller: Caller,
    id: string,
  ): Promise<OwnedThread | undefined> {
    if (access === 'admin' && caller.role !== 'admin')
      throw new ApiError(403, 'usage', 'Only an admin may do this.');
    if (access !== 'reader' && access !== 'owner') return undefined;
    const thread = await findOwnedThread(db, caller, id);
    if (!thread) throw new ApiError(404, 'usage', 'There is no such thread.');
    if (access === 'reader' || thread.userId === caller.id) return thread;
    throw new ApiError(403, 'usage', `Only ${thread.owner}, who started this thread, may do this.`);
  }

  function errorResponse(error: unknown): Response {
    const code = codeOf(error);
    const status = httpStatusOf(error);
    if (!status) {
      log('error', messageOf(error), { code });
      return json(500, {
        error: { code: 'failed', message: 'The server failed. Its log has the cause.' },
      });
    }
    const response = json(status, { error: { code, message: messageOf(error) } });
    const wait = error instanceof ApiError && error.retryAfterSeconds;
    if (wait) response.headers.set('retry-after', String(wait));
    if (status === 401) response.headers.set('www-authenticate', 'Bearer');
    return response;
  }

  app.use(async (c, next) => {
    services.mode.assertHostname(new URL(c.req.url).hostname);
    await next();
  });
  app.route('/', pageRoutes()).route('/', signInRoutes(db, codes));
  app.get('/healthz', () => json(200, { status: 'ok' }));
  app.get('/metrics', (c) => services.metrics.respond(c.req.header('authorization')));
  app.use('/v1/*', async (c, next) => {
    const [, token = tokenOfSession(c)] =
      /^Bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '') ?? [];
    const caller = token && (await authenticate(db, token));
    if (!caller) {
      log('info', 'request', { status: 401, address: c.env.incoming.socket.remoteAddress });
      const problem = token
        ? 'This token is unknown, or was revoked.'
        : 'Send a token, as in "Authorization: Bearer TOKEN".';
      throw new ApiError(
        401,
        'usage',
        `${problem} Whoever runs the server makes one with: tenon token create`,
      );
    }
    c.set('caller', caller);
    await next();
  });
  for (const [name, { method, path }] of Object.entries(ROUTES)) {
    app.on(method, `/v1${path}`, (c) => serve(name as RouteName, c));
  }
  app.notFound(() =>
    errorResponse(new ApiError(404, 'usage', 'There is no such route. See /v1/openapi.json.')),
  );
  app.onError(errorResponse);
  return app;
}

function json(status: number, value: unknown): Response {
  return new Response(jsonBody(value), { status, headers: HEADERS });
}
