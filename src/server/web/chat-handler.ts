import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { streamSSE } from 'hono/streaming';
import { ApiError } from '../../api/api-error.js';
import { ROUTES } from '../../api/routes.js';
import type { Agent } from '../../core/agent.js';
import { codeOf, messageOf } from '../../core/errors.js';
import type { TenonEvent } from '../../core/events.js';
import { newId } from '../../core/ids.js';
import { MemoryStore } from '../../core/memory-store.js';
import type { Processable } from '../../core/processable.js';
import type { Store } from '../../core/store.js';
import { ChatThreads } from '../../threads/chat-threads.js';
import { messageToRetry, waitingIn } from '../../threads/messages-of.js';
import { ThreadPost } from '../../threads/thread-post.js';
import { LIMITS } from '../http/limits.js';
import { checked, contentOf, idempotencyKey, parseJson, tooLarge } from '../http/read-request.js';
import { httpStatusOf } from '../http/status.js';
import { HEARTBEAT_MS } from '../http/streams.js';
import { withoutErrors, withoutPrompt } from './for-strangers.js';

export interface ChatHandlerOptions {
  /** Who makes this request, by your app's own sign-in. Nothing refuses it. Each user has their own threads. */
  user(request: Request): string | undefined | Promise<string | undefined>;
  /** Where threads are kept. By default the agent's own store, or else memory. */
  store?: Store;
  /** Asked before each message and each retry. `false` refuses it with a 429. */
  mayRun?(user: string): boolean | Promise<boolean>;
  /** An error's text may hold what a provider or a tool knows of you, so by default it stays in the store, and that of a run goes to the console. */
  showsErrors?: boolean;
  /** US dollars for each run. */
  maxCost?: number;
}

type Env = { Variables: { user: string; id: string } };

/**
 * Serves an agent, or any `Processable` that takes text, to `useChat`. Mount what it gives below any path
 * of a server that speaks `Request` and `Response`. A run goes on when its page is closed.
 */
export function chatHandler(
  agent: Agent<unknown> | Processable<string, unknown>,
  options: ChatHandlerOptions,
): (request: Request) => Promise<Response> {
  const { store = agent.defaults.store ?? new MemoryStore(), maxCost = agent.maxCost } = options;
  const threads = new ChatThreads(
    agent,
    store,
    maxCost,
    (error) => options.showsErrors || console.error(`${agent.name}: ${error}`),
  );
  const shown = (event: TenonEvent): TenonEvent =>
    withoutPrompt(options.showsErrors ? event : withoutErrors(event));
  const app = new Hono<Env>({
    getPath: ({ url }) => /.*\/v1(\/threads.*)/.exec(new URL(url).pathname)?.[1] ?? '/',
  });
  const read = async (c: Context): Promise<unknown> => parseJson((await c.req.text()) || '{}');

  app.use(
    async (c, next) => {
      // No form of another site can say this.
      if (c.req.header('content-type') !== 'application/json')
        throw new ApiError(400, 'usage', 'The content type must be application/json.');
      const user = await options.user(c.req.raw);
      if (!user) throw new ApiError(401, 'usage', 'You are not signed in.');
      c.set('user', `chat:${user}`);
      c.header('cache-control', 'no-store, no-transform');
      await next();
    },
    bodyLimit({
      maxSize: LIMITS.largeBodyBytes,
      onError: () => Promise.reject(tooLarge(LIMITS.largeBodyBytes)),
    }),
  );
  app.post('/threads', async (c) => {
    const { id } = await store.createThread({
      id: newId(),
      title: agent.name,
      project: c.var.user,
    });
    return c.json({ id }, 201);
  });
  app.use('/threads/:id/*', async (c, next) => {
    const thread = await store.getThread(c.req.param('id'));
    if (thread?.project !== c.var.user)
      throw new ApiError(404, 'usage', 'There is no such thread.');
    c.set('id', thread.id);
    await next();
  });
  app.on('POST', ['/threads/:id/messages', '/threads/:id/retry'], async (c, next) => {
    if ((await options.mayRun?.(c.var.user.slice('chat:'.length))) === false)
      throw new ApiError(429, 'limit', 'You have reached your limit. Try again later.');
    await next();
  });
  app.post('/threads/:id/withdraw', async (c) =>
    c.json({ messages: await new ThreadPost(store, c.var.id).withdraw() }),
  );
  app.get('/threads/:id/log', async (c) =>
    c.json({ events: (await store.read(c.var.id, 0)).map(shown) }),
  );
  app.get('/threads/:id/messages', async (c) =>
    c.json({ messages: await waitingIn(store, c.var.id) }),
  );
  app.get('/threads/:id/events', (c) =>
    streamSSE(c, async (stream) => {
      const over = new AbortController();
      const events = threads.watch(
        c.var.id,
        Number(c.req.header('last-event-id')) || 0,
        over.signal,
      );
      const heartbeat = setInterval(() => stream.write(':\n\n'), HEARTBEAT_MS);
      stream.onAbort(() => over.abort());
      try {
        await stream.write(':\n\n');
        for await (const event of events)
          await stream.writeSSE({ data: JSON.stringify(shown(event)) });
      } finally {
        clearInterval(heartbeat);
      }
    }),
  );
  app.post('/threads/:id/messages', async (c) => {
    const body = checked('body', ROUTES.send.body, await read(c));
    const id = idempotencyKey(c.req.header('idempotency-key'));
    return c.json(
      { runId: await threads.send(c.var.id, { id, content: contentOf(body) }), messageId: id },
      202,
    );
  });
  app.post('/threads/:id/retry', async (c) => {
    const message = await messageToRetry(store, c.var.id);
    return c.json(
      { runId: await (message ? threads.send(c.var.id, message) : threads.resume(c.var.id)) },
      202,
    );
  });
  app.post('/threads/:id/stop', (c) => threads.stop(c.var.id).then(() => c.body(null, 204)));
  app.post('/threads/:id/approvals/:callId', async (c) => {
    await threads.approve(
      c.var.id,
      c.req.param('callId'),
      checked('body', ROUTES.approve.body, await read(c)),
    );
    return c.body(null, 204);
  });
  app.onError((error) => {
    const status = httpStatusOf(error);
    if (!status) throw error;
    return Response.json({ error: { code: codeOf(error), message: messageOf(error) } }, { status });
  });
  return async (request) => app.fetch(request);
}
