import { ApiError } from '../../api/api-error.js';
import { name as nameSchema } from '../../api/schemas.js';
import { savedGoal } from '../../coder/work-context.js';
import { messageOf } from '../../core/errors.js';
import type { RunFinished, TenonEvent } from '../../core/events.js';
import { newId } from '../../core/ids.js';
import { textOf } from '../../core/messages.js';
import { ROOT_PATH } from '../../core/paths.js';
import { toContent } from '../../core/user-input.js';
import { catalogueOf } from '../../threads/open-library.js';
import { watchThread } from '../../threads/watch-thread.js';
import { createThread } from '../data/directory.js';
import { getOrg } from '../data/orgs.js';
import type { Handlers } from './handler.js';
import { checked } from './read-request.js';
import type { Stream } from './streams.js';
import { agentNamed, sendMessage } from './thread-routes.js';

export const AGENT_ROUTES = {
  listAgents: (_request, { noProject }) => catalogueOf(noProject, false),

  async runAgent({ caller, params, query, body, header, stream }, services) {
    const { db, store, listeners } = services;
    const agent = await agentNamed(params.name, services).catch((error) => {
      throw new ApiError(404, 'usage', messageOf(error));
    });
    const name = checked('x-session-id', nameSchema.optional(), header('x-session-id'));
    const message = { id: newId(), content: toContent(body), agent, waits: true };
    const thread = await createThread(db, store, caller, { name, agent });
    const events = watchThread(store, listeners, thread.id, {
      after: thread.lastSeq,
      signal: stream.signal,
    });
    const model = query.model ? { model: [query.model], chosen: { model: true } } : {};
    await sendMessage(thread, message, { options: { attended: false, ...model } }, services).catch(
      async (error) => {
        if (thread.lastSeq === 0 && name === undefined) await store.eraseThread(thread.id);
        throw error;
      },
    );
    await streamAnswer(events, message.id, stream, thread.id);
  },

  listModels: async ({ caller }, { db, models }) => ({
    models: await models.list(await getOrg(db, caller.orgId)),
  }),
  async getModel({ caller, query }, { db, models }) {
    const options = query.name ? { model: [query.name] } : {};
    const model = models.sourceFor(await getOrg(db, caller.orgId), caller.id, options).usual();
    return { id: model.id, contextWindow: await model.contextWindow() };
  },
  getGoal: async ({ caller, query }, { store }) => ({
    goal: await savedGoal(store.forUser(caller.id), {
      root: query.project,
      git: { branch: query.branch },
    }),
  }),
} satisfies Partial<Handlers>;

/** The status waits for the first word, so that a run that fails before it is an HTTP error. */
async function streamAnswer(
  events: AsyncIterable<TenonEvent>,
  messageId: string,
  stream: Stream,
  threadId: string,
): Promise<void> {
  let [runId, reply, gap] = ['', '', ''];
  const write = async (text: string): Promise<void> => {
    if (!stream.hasBegun) stream.begin('text/plain', { 'x-thread-id': threadId });
    await stream.write(gap + text);
    gap = '';
  };
  const finish = async ({ error, text }: RunFinished): Promise<void> => {
    if (error && !stream.hasBegun)
      throw new ApiError(error.code === 'model' ? 502 : 422, error.code, error.message);
    if (error) await write(`\n${error.message}\n`).then(() => stream.cut());
    else await write(reply.trim() === text.trim() ? '' : text);
  };
  let isStreamed = false;
  for await (const event of events) {
    if ('messageId' in event && event.messageId === messageId) runId = event.runId;
    if (event.type === 'run.finished' && event.runId !== runId && event.error) {
      throw new ApiError(
        409,
        'stopped',
        "The run before this message did not complete. The message waits for the thread's next run.",
      );
    }
    if (event.runId !== runId || event.path !== ROOT_PATH) continue;
    if (event.type === 'text.delta') {
      await write(event.text);
      isStreamed = true;
    }
    if (event.type === 'reply.finished' || event.type === 'model.retrying') {
      reply = isStreamed && event.type === 'reply.finished' ? textOf(event.content) : '';
      if (isStreamed) gap = '\n\n';
      isStreamed = false;
    }
    if (event.type !== 'run.finished') continue;
    if (reply.trim() === event.text.trim()) gap = '';
    return finish(event);
  }
}
