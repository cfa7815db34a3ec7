import { ApiError } from '../../api/api-error.js';
import type { BodyOf, ReplyOf } from '../../api/routes.js';
import type { Hosting } from '../data/checkouts.js';
import {
  type Environment,
  environmentNamed,
  listEnvironments,
  removeEnvironment,
  saveEnvironment,
} from '../data/environments.js';
import { listRepos, type Repo, removeRepo, repoNamed, saveRepo } from '../data/repos.js';
import type { OwnedThread } from '../data/threads.js';
import { publishPullRequests } from '../hosted/publish.js';
import type { FileLocation } from '../locations/file-location.js';
import { fileLocationOf } from '../locations/locate.js';
import type { Handlers, Services } from './handler.js';

export const HOSTING_ROUTES = {
  listRepos: async ({ caller }, { db }) => ({
    repos: (await listRepos(db, caller.orgId)).map(repoReply),
  }),
  saveRepo: async ({ caller, body }, { db, vault }) =>
    repoReply(await saveRepo(db, vault, caller.orgId, body, 'admin')),
  removeRepo: ({ caller, params }, { db }) => removeRepo(db, caller.orgId, params.name),
  listBranches: async ({ caller, params }, { workspaces }) => ({
    branches: await workspaces.branchesOf(caller.orgId, params.name),
  }),

  async listEnvironments({ caller }, { db }) {
    return { environments: (await listEnvironments(db, caller.orgId)).map(environmentReply) };
  },
  async saveEnvironment({ caller, body }, { db, vault }) {
    return environmentReply(await saveEnvironment(db, vault, caller.orgId, body, 'admin'));
  },
  removeEnvironment: ({ caller, params }, { db }) =>
    removeEnvironment(db, caller.orgId, params.name),

  getDiff: async ({ thread }, services) => ({
    repos: await workspaceOf(services, thread)((workspace) => workspace.diff()),
  }),
  async openPullRequest({ thread, body }, services) {
    const withWorkspace = workspaceOf(services, thread);
    const pullRequests = await services.dispatcher.whileIdle(thread, (store) =>
      withWorkspace((workspace) => publishPullRequests({ thread, store, workspace }, body)),
    );
    return { pullRequests };
  },
} satisfies Partial<Handlers>;

/** The repositories of a new thread, or `undefined` if it is not hosted. `branch` is the base of its first repository. */
export async function hostingFor(
  orgId: string,
  { repo, environment, branch, project }: BodyOf<'createThread'>,
  { db, workspaces, deployment }: Services,
): Promise<Hosting | undefined> {
  if (!repo && !environment && !branch) return undefined;
  if (project || Boolean(repo) === Boolean(environment)) {
    throw new ApiError(
      400,
      'usage',
      'A hosted thread takes either a repo or an environment, and no project.',
    );
  }
  const names = environment ? (await environmentNamed(db, orgId, environment)).repos : [repo ?? ''];
  for (const name of names) await repoNamed(db, orgId, name);
  await deployment.assertCanHost(workspaces);
  return {
    environment,
    checkouts: names.map((name, n) => ({ repo: name, base: n === 0 ? branch : undefined })),
  };
}

function workspaceOf(
  services: Services,
  thread: OwnedThread,
): NonNullable<FileLocation['withWorkspace']> {
  const { withWorkspace } = fileLocationOf(services, thread);
  if (withWorkspace) return withWorkspace;
  throw new ApiError(409, 'usage', 'This thread is not hosted, so the server has no files of it.');
}

function repoReply({ name, url, forge, sealedToken }: Repo): ReplyOf<'saveRepo'> {
  return { name, url, forge, hasToken: sealedToken !== undefined };
}

function environmentReply({ id: _id, secrets, ...rest }: Environment): ReplyOf<'saveEnvironment'> {
  return { ...rest, secrets: Object.keys(secrets) };
}
