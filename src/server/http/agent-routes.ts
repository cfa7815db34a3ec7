import { ApiError } from '../../api/api-error.js';
import { name as nameSchema } from '../../api/schemas.js';
import { savedGoal } from '../../coder/work-context.js';
import { messageOf } from '../../core/errors.js';
import { newId } from '../../core/ids.js';
import { toContent } from '../../core/user-input.js';
import { catalogueOf, definitionsOf } from '../../threads/open-library.js';
import { watchThread } from '../../threads/watch-thread.js';
import { createThread } from '../data/directory.js';
import { getOrg } from '../data/orgs.js';
import { withImages, withOwn } from '../hosted/repo-agents.js';
import type { Handlers } from './handler.js';
import { hostingFor } from './hosting-routes.js';
import { PlainAnswer } from './plain-answer.js';
import { checked } from './read-request.js';
import { agentNamed, sendMessage } from './thread-routes.js';

export const AGENT_ROUTES = {
  async listAgents({ caller, query: { repo, branch } }, { noProject, workspaces }) {
    const own = withImages(await definitionsOf(noProject));
    const all = repo ? withOwn(await workspaces.agentsOf(caller.orgId, repo, branch), own) : own;
    return catalogueOf({ ...noProject, definitions: async () => all }, false);
  },

  async runAgent({ caller, params, query, body, header, stream }, services) {
    const { db, store, fabric, draining } = services;
    const { model: chosen, ...place } = query;
    const hosting = await hostingFor(caller.orgId, place, services);
    const unknown = (error: unknown) =>
      Promise.reject(new ApiError(404, 'usage', messageOf(error)));
    const agent = hosting
      ? checked('agent', nameSchema, params.name)
      : await agentNamed(params.name, services).catch(unknown);
    const name = checked('x-session-id', nameSchema.optional(), header('x-session-id'));
    const message = { id: newId(), content: toContent(body), agent, waits: true };
    const thread = await createThread(db, store, caller, { name, agent }, hosting);
    if (
      hosting &&
      thread.repos?.map((it) => it.name).join() !== hosting.checkouts.map((it) => it.repo).join()
    ) {
      throw new ApiError(
        409,
        'usage',
        'That session works on something else. Give another x-session-id.',
      );
    }
    const events = watchThread(store, fabric.events, thread.id, {
      after: thread.lastSeq,
      signal: stream.signal,
    });
    const model = chosen ? { model: [chosen], chosen: { model: true } } : {};
    const runId = await sendMessage(
      thread,
      message,
      { options: { attended: false, ...model } },
      services,
    ).catch(async (error) => {
      if (thread.lastSeq === 0 && name === undefined) await store.eraseThread(thread.id);
      throw error;
    });
    await new PlainAnswer(stream, thread.id, draining).follow(events, message.id, runId);
  },

  listModels: async ({ caller }, { db, models }) => ({
    models: await models.list(await getOrg(db, caller.orgId)),
  }),
  async getModel({ caller, query }, { db, models }) {
    const options = query.name ? { model: [query.name] } : {};
    const model = (
      await models.sourceFor(await getOrg(db, caller.orgId), caller.id, options)
    ).usual();
    return { id: model.id, contextWindow: await model.contextWindow() };
  },
  async setModel({ body }, { models, personal }) {
    if (!personal)
      throw new ApiError(403, 'usage', "A server's default model is set by whoever runs it.");
    models.setDefault(await personal.chooseModel(body));
  },
  getGoal: async ({ caller, query }, { store }) => ({
    goal: await savedGoal(store.forUser(caller.id), {
      root: query.project,
      git: { branch: query.branch },
    }),
  }),
} satisfies Partial<Handlers>;
