import * as z from 'zod';
import * as h from '../hosting.js';
import type { Route } from './route.js';

/** Repositories, environments, and a hosted thread's diff and pull requests. */
export const HOSTING = {
  getDiff: {
    method: 'GET',
    path: '/threads/:id/diff',
    summary: "A hosted thread's changes against its base, also while it runs",
    access: 'reader',
    reply: z.object({ repos: z.array(h.repoDiff) }),
  },
  openPullRequest: {
    method: 'POST',
    path: '/threads/:id/pull-request',
    summary: 'Opens or updates one for each changed repository of a hosted thread that is idle',
    access: 'owner',
    body: h.pullRequestText,
    reply: z.object({ pullRequests: z.array(h.pullRequest) }),
  },
  listRepos: {
    method: 'GET',
    path: '/repos',
    summary: "Your organization's repositories",
    reply: z.object({ repos: z.array(h.repo) }),
  },
  saveRepo: {
    method: 'POST',
    path: '/repos',
    summary: 'Registers a repository at an http(s) address, or changes the one of that name',
    access: 'admin',
    body: h.newRepo,
    reply: h.repo,
  },
  removeRepo: {
    method: 'DELETE',
    path: '/repos/:name',
    summary: 'Forgets a repository and its token',
    access: 'admin',
  },
  listBranches: {
    method: 'GET',
    path: '/repos/:name/branches',
    summary: 'Its branches, the default first',
    reply: z.object({ branches: z.array(z.string()) }),
  },
  listEnvironments: {
    method: 'GET',
    path: '/environments',
    summary: "Your organization's environments",
    reply: z.object({ environments: z.array(h.environment) }),
  },
  saveEnvironment: {
    method: 'POST',
    path: '/environments',
    summary: 'Adds an environment, or replaces the one of that name',
    access: 'admin',
    body: h.newEnvironment,
    reply: h.environment,
  },
  removeEnvironment: {
    method: 'DELETE',
    path: '/environments/:name',
    summary: 'Forgets an environment and its secrets',
    access: 'admin',
  },
} as const satisfies Record<string, Route>;
