import * as z from 'zod';
import { ApiError } from '../../api/api-error.js';
import type { Starting } from '../../api/client.js';
import type { ReplyOf } from '../../api/routes.js';
import { id as idSchema, type ServerThread } from '../../api/schemas.js';
import { preview } from '../../core/clip.js';
import { newId } from '../../core/ids.js';
import type { ItemOf } from '../../core/inbox.js';
import { textOf } from '../../core/messages.js';
import { findProfile } from '../../extensions/library/profiles.js';
import { messageToRetry, waitingIn } from '../../threads/messages-of.js';
import { definitionsOf } from '../../threads/open-library.js';
import { watchThread } from '../../threads/watch-thread.js';
import { createThread, giveTitle, listThreads, type OwnedThread } from '../data/directory.js';
import { getOrg } from '../data/orgs.js';
import type { Handlers, Services } from './handler.js';
import { hostingFor } from './hosting-routes.js';
import { checked, contentOf } from './read-request.js';

/** A client that does not come back after this is taken to be away, whatever its socket says. */
const RELAY_MS = 15_000;

/** How many stored events are read at a time for a stream that is catching up. */
const PAGE = 200;

const lastEventId = z
  .string()
  .regex(/^\d{0,15}$/, 'must be the seq of an event')
  .transform(Number);

export const THREAD_ROUTES = {
  async createThread({ caller, body }, services) {
    const { db, store, models } = services;
    if (body.model)
      await models.sourceFor(await getOrg(db, caller.orgId), caller.id, { model: [body.model] });
    const hosting = await hostingFor(caller.orgId, body, services);
    const agent =
      body.agent && !body.project && !hosting ? await agentNamed(body.agent, services) : body.agent;
    return shown(await createThread(db, store, caller, { ...body, agent }, hosting));
  },
  listThreads: async ({ caller, query }, { db }) => ({
    threads: (await listThreads(db, caller, query)).map(shown),
  }),
  getThread: async ({ thread }) => shown(thread),
  deleteThread: ({ thread, query }, { scheduler, store, workspaces }) =>
    scheduler.use(thread, async (served) => {
      if (thread.status === 'paused') await served.stop();
      await served.whenEnded();
      await served.post.whileIdle(() =>
        query.forever ? store.eraseThread(thread.id) : store.setDeleted(thread.id, true),
      );
      if (query.forever) await workspaces.remove(thread.id);
    }),
  restoreThread: ({ thread }, { store }) => store.setDeleted(thread.id, false),
  readLog: async ({ thread }, { store }) => ({ events: await store.read(thread.id, 0) }),

  async watch({ thread, header, stream }, { store, listeners, scheduler }) {
    let after = checked('Last-Event-ID', lastEventId, header('last-event-id') ?? '');
    stream.beginEvents();
    while (after < thread.lastSeq && !stream.signal.aborted) {
      await stream.sendMuch(async () => {
        const page = await store.read(thread.id, after, PAGE);
        after = page.at(-1)?.seq ?? thread.lastSeq;
        return page;
      });
    }
    const events = watchThread(store, listeners, thread.id, {
      after,
      signal: stream.signal,
      live: scheduler.liveOf(thread.id),
    });
    for await (const event of events) await stream.send(event);
  },

  listWaiting: async ({ thread }, { store }) => ({
    messages: (await waitingIn(store, thread.id)) as ReplyOf<'listWaiting'>['messages'],
  }),
  async send({ thread, header, body }, services) {
    const { agent = thread.agent, waits, settings, options, client } = body;
    const id = checked('Idempotency-Key', idSchema, header('idempotency-key') ?? newId());
    const content = contentOf(body);
    const runId = await sendMessage(
      thread,
      { id, content, agent, waits, settings },
      { options, client },
      services,
    );
    return { runId, messageId: id };
  },
  resume: async ({ thread, body }, { scheduler }) => ({
    runId: await scheduler.start(thread, { ...body, begin: (runner) => runner.resume() }),
  }),
  async retry({ thread, body }, services) {
    const message = await messageToRetry(services.store, thread.id);
    const runId = message
      ? await sendMessage(thread, message, body, services)
      : await services.scheduler.start(thread, { ...body, begin: (runner) => runner.resume() });
    if (runId) return { runId };
    throw new ApiError(409, 'usage', 'This thread has no message to send again.');
  },
  compact: async ({ thread, body }, { scheduler }) => ({
    runId: await scheduler.start(thread, { ...body, begin: (runner) => runner.aside('compact') }),
  }),

  stop: ({ thread, body }, { scheduler }) =>
    scheduler.use(thread, (served) => served.stop(body.runId)),
  withdraw: ({ thread }, { scheduler }) =>
    scheduler.use(thread, async (served) => {
      await served.whenEnded();
      return { messages: (await served.post.withdraw()) as ReplyOf<'withdraw'>['messages'] };
    }),
  tell({ thread, body, header }, { scheduler }) {
    const id = checked('Idempotency-Key', idSchema, header('idempotency-key') ?? newId());
    return scheduler.use(thread, ({ post }) => post.tell(body.text, `notice:${id}`));
  },
  approve: ({ thread, params, body }, { scheduler }) =>
    scheduler.use(thread, async (served) => {
      await served.post.approve(params.callId, body);
      await served.noteAnswer();
      if (thread.kind !== 'hybrid') await scheduler.wake(thread);
    }),
  skip: ({ thread, params }, { scheduler }) =>
    scheduler.use(thread, ({ post }) => post.skip(params.callId)),

  relay: ({ thread, query, stream }, { scheduler }) =>
    scheduler.use(thread, async (served) => {
      if (thread.kind !== 'hybrid') throw new ApiError(409, 'usage', 'This thread is not hybrid.');
      stream.beginEvents();
      const disconnect = await served.connect(query.client, (event) => void stream.send(event));
      const timer = setTimeout(() => stream.end(), RELAY_MS);
      await scheduler.wake(thread, query.client);
      await stream.ended();
      clearTimeout(timer);
      disconnect();
    }),
  report: ({ thread, query, params, body }, { scheduler }) =>
    scheduler.use(thread, async ({ relay }) => relay.report(query.client, params.callId, body)),
} satisfies Partial<Handlers>;

export async function sendMessage(
  thread: OwnedThread,
  given: Omit<ItemOf<'message'>, 'kind'>,
  starting: Starting,
  services: Services,
): Promise<string> {
  // The agents of a project are known only once its run has reached it.
  const agent = thread.kind !== 'plain' ? given.agent : await agentNamed(given.agent, services);
  const message = { ...given, kind: 'message', agent } as const;
  const { scheduler, store } = services;
  // A repeat is answered even when a new message would be refused.
  if (await store.wasTaken(thread.id, message.id))
    return scheduler.use(thread, ({ post }) => post.runThatTook(message.id));
  const runId = await scheduler.start(thread, {
    ...starting,
    messageId: message.id,
    begin: (runner) => runner.send(message),
  });
  if (!thread.title) await giveTitle(services.db, thread.id, preview(textOf(given.content), 100));
  return runId;
}

export async function agentNamed(typed: string, { noProject }: Services): Promise<string> {
  return findProfile(await definitionsOf(noProject), typed).name;
}

function shown({
  orgId: _orgId,
  userId: _userId,
  isOwnerRemoved: _isRemoved,
  ...thread
}: OwnedThread): ServerThread {
  return thread;
}
