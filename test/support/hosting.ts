import { join } from 'node:path';
import { git, makeFolder, makeRepository, writeFiles } from './folders.js';
import { call } from './runs.js';
import { requireSandbox } from './sandbox.js';
import { openServer, reader } from './server.js';

export const shell = (command) => call('run_command', { command });
export const write = (path, content) => call('write_file', { path, content });

/** A bare repository, and a person who works on it from a clone of their own. */
export function makeRemote(files = { 'a.txt': 'one\n' }) {
  const clone = makeRepository(files);
  const url = join(makeFolder(), 'remote.git');
  git(clone, 'clone', '--quiet', '--bare', '.', url);
  return {
    url,
    git: (...args) => git(url, ...args).trimEnd(),
    branches: () => git(url, 'for-each-ref', '--format=%(refname:short)').trim().split('\n'),
    /** Commits those files on top of `from`, and pushes that as `branch`. */
    push(branch, changes, from = branch) {
      git(clone, 'fetch', '--quiet', url, from);
      git(clone, 'checkout', '--quiet', '--detach', 'FETCH_HEAD');
      writeFiles(clone, changes);
      git(clone, 'add', '--all');
      git(clone, 'commit', '--quiet', '-m', 'By a person');
      git(clone, 'push', '--quiet', '--force', url, `HEAD:refs/heads/${branch}`);
    },
  };
}

/** A hosted thread. `run` sends a message, and gives the `run.finished`. */
export async function openThread(client, place) {
  const { id } = await client.create(place);
  const events = reader(client, id);
  return {
    id,
    ...events,
    send: (content, agent) => client.send(id, { content, agent }),
    run: (content = 'Go', agent) =>
      client.send(id, { content, agent }).then(() => events.next('run.finished')),
    branch: async () => (await client.get(id)).branch,
    diff: async () => (await client.request('getDiff', { params: { id } })).repos,
    /** What the tools have given so far. */
    results: () =>
      events.seen.flatMap((it) => (it.type === 'tool.finished' ? it.result.content[0].text : [])),
  };
}

/** A server with the repository `app`, and a thread on it, or on an `environment` of it. */
export async function openHosted(context, script, { files, environment, ...options } = {}) {
  await requireSandbox(context);
  const server = await openServer(script, options);
  const user = await server.signIn();
  const remote = makeRemote(files);
  await server.addRepo('acme', { name: 'app', url: remote.url });
  const define = (body) =>
    user.client.request('saveEnvironment', { body: { name: 'dev', repos: ['app'], ...body } });
  if (environment) await define(environment);
  const another = (place = environment ? { environment: 'dev' } : { repo: 'app' }) =>
    openThread(user.client, place);
  return { server, ...user, remote, define, another, ...(await another()) };
}
