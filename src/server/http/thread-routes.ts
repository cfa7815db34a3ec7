import * as z from 'zod';
import { ApiError } from '../../api/api-error.js';
import type { Starting } from '../../api/client.js';
import type { ReplyOf } from '../../api/routes.js';
import type { ServerThread } from '../../api/schemas.js';
import { preview } from '../../core/clip.js';
import type { ItemOf } from '../../core/inbox.js';
import { textOf } from '../../core/messages.js';
import { threadBusy } from '../../core/store.js';
import { findProfile } from '../../extensions/library/profiles.js';
import { messageToRetry, waitingIn } from '../../threads/messages-of.js';
import { definitionsOf } from '../../threads/open-library.js';
import { ThreadPost } from '../../threads/thread-post.js';
import { watchThread } from '../../threads/watch-thread.js';
import { createThread, giveTitle, listThreads, type OwnedThread } from '../data/directory.js';
import { getOrg } from '../data/orgs.js';
import { readAssignment } from '../data/slots.js';
import type { Handlers, Services } from './handler.js';
import { hostingFor } from './hosting-routes.js';
import { checked, contentOf, idempotencyKey } from './read-request.js';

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
  async deleteThread({ thread, query }, { dispatcher, store, views }) {
    if (thread.status === 'paused') await dispatcher.stop(thread);
    await dispatcher.whileIdle(thread, () =>
      query.forever ? store.eraseThread(thread.id) : store.setDeleted(thread.id, true),
    );
    if (query.forever) await views.remove(thread.id);
  },
  restoreThread: ({ thread }, { store }) => store.setDeleted(thread.id, false),
  readLog: async ({ thread }, { store }) => ({ events: await store.read(thread.id, 0) }),

  async watch({ thread, header, stream }, { store, fabric }) {
    let after = checked('Last-Event-ID', lastEventId, header('last-event-id') ?? '');
    stream.beginEvents();
    while (after < thread.lastSeq && !stream.signal.aborted) {
      await stream.sendMuch(async () => {
        const page = await store.read(thread.id, after, PAGE);
        after = page.at(-1)?.seq ?? thread.lastSeq;
        return page;
      });
    }
    const events = watchThread(store, fabric.events, thread.id, { after, signal: stream.signal });
    fabric.toWorker.notify(thread.id, { type: 'restate' });
    for await (const event of events) await stream.send(event);
  },

  listWaiting: async ({ thread }, { store }) => ({
    messages: (await waitingIn(store, thread.id)) as ReplyOf<'listWaiting'>['messages'],
  }),
  async send({ thread, header, body }, services) {
    const { agent = thread.agent, waits, settings, options, client } = body;
    const id = idempotencyKey(header('idempotency-key'));
    const content = contentOf(body);
    const runId = await sendMessage(
      thread,
      { id, content, agent, waits, settings },
      { options, client },
      services,
    );
    return { runId, messageId: id };
  },
  resume: async ({ thread, body }, { dispatcher }) => ({
    runId: await dispatcher.start(thread, 'resume', body),
  }),
  async retry({ thread, body }, services) {
    const message = await messageToRetry(services.store, thread.id);
    const runId = await (message
      ? sendMessage(thread, message, body, services)
      : services.dispatcher.start(thread, 'resume', body));
    if (runId) return { runId };
    throw new ApiError(409, 'usage', 'This thread has no message to send again.');
  },
  compact: async ({ thread, body }, { dispatcher }) => ({
    runId: (await dispatcher.start(thread, 'compact', body)) as string,
  }),

  stop: ({ thread, body }, { dispatcher }) => dispatcher.stop(thread, body.runId),
  async withdraw({ thread }, { dispatcher, db, store }) {
    await dispatcher.whenEnded(thread);
    if ((await readAssignment(db, thread.id))?.state === 'running')
      throw threadBusy(thread.id, 'a run');
    return {
      messages: (await new ThreadPost(
        store,
        thread.id,
      ).withdraw()) as ReplyOf<'withdraw'>['messages'],
    };
  },
  tell({ thread, body, header }, { store }) {
    const id = idempotencyKey(header('idempotency-key'));
    return new ThreadPost(store, thread.id).tell(body.text, `notice:${id}`);
  },
  async approve({ thread, params, body }, { dispatcher, store }) {
    await new ThreadPost(store, thread.id).approve(params.callId, body);
    if (thread.kind !== 'hybrid') await dispatcher.wake(thread, { hasAnswer: true });
  },
  skip: ({ thread, params }, { store }) => new ThreadPost(store, thread.id).skip(params.callId),
} satisfies Partial<Handlers>;

export async function sendMessage(
  thread: OwnedThread,
  given: Omit<ItemOf<'message'>, 'kind'>,
  starting: Starting,
  services: Services,
): Promise<string> {
  // The agents of a project are known only once its run has reached it.
  const agent = thread.kind !== 'plain' ? given.agent : await agentNamed(given.agent, services);
  const { dispatcher, store } = services;
  // A repeat is answered even when a new message would be refused.
  if (await store.wasTaken(thread.id, given.id))
    return new ThreadPost(store, thread.id).runThatTook(given.id);
  const runId = (await dispatcher.start(thread, { ...given, agent }, starting)) as string;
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
  leaseEpoch: _epoch,
  ...thread
}: OwnedThread): ServerThread {
  return thread;
}
