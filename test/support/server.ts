import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { TenonClient } from '../../src/api/client.js';
import { startServer } from '../../src/server/start-server.js';
import { startWorker } from '../../src/server/start-worker.js';
import { scriptedModel } from '../../src/testing/scripted-model.js';
import { HybridThreads } from '../../src/threads/hybrid/hybrid-threads.js';
import { newDatabase, SECRET_KEY } from './databases.js';
import { makeFolder } from './folders.js';
import { jsonProject } from './json-project.js';
import { query } from './postgres.mjs';

/** A server in this process. `model` replaces the scripted one. */
export async function openServer(script, { model = scriptedModel(script), ...options } = {}) {
  const logged = [];
  const home = options.home ?? makeFolder();
  const shared = { model, log: (it) => logged.push(it), ...options };
  const server = await (process.env.TENON_TEST_APART
    ? startApart(shared, home)
    : startServer({ port: 0, ...shared, home }));
  onTestFinished(() => server.close());

  /** A user with a client, and `call` for plain HTTP. The first of an organization is its admin. */
  async function signIn(user = 'ann', org = 'acme', more = {}) {
    const token = await server.createToken({ org, user });
    const client = new TenonClient({ url: server.url, token, ...more });
    onTestFinished(() => client.close());
    const call = (method, path, body, headers) =>
      fetch(`${server.url}/v1${path}`, {
        method,
        headers: { authorization: `Bearer ${token}`, ...headers },
        body: typeof body === 'object' ? JSON.stringify(body) : body,
      });
    return { token, client, call };
  }
  /** All that its database holds, once it is closed. */
  const dump = async () =>
    databases.has(home)
      ? JSON.stringify(await query(databases.get(home), "select database_to_xml(true, false, '')"))
      : readFileSync(join(home, 'server.db'), 'latin1');
  return { ...server, home, model, logged, signIn, dump };
}

const databases = new Map();

/** The same as a server and a worker that share only Postgres. `home` is the worker's. */
async function startApart(options, home) {
  process.env.TENON_SECRET_KEY = SECRET_KEY;
  if (!databases.has(home)) databases.set(home, await newDatabase());
  const [databaseUrl, own] = [databases.get(home), makeFolder()];
  if (existsSync(join(home, 'agents')))
    cpSync(join(home, 'agents'), join(own, 'agents'), { recursive: true });
  const [server, worker] = await Promise.all([
    startServer({ port: 0, ...options, databaseUrl, home: own, concurrency: 0 }),
    startWorker({ ...options, databaseUrl, home, port: undefined }),
  ]);
  return { ...server, close: (how) => worker.close(how).then(() => server.close(how)) };
}

/** A laptop that is signed in, with a project of its own. */
export function openLaptop({ client }, { cwd = makeFolder(), project, ...policy } = {}) {
  const opened = project ?? jsonProject(cwd, policy);
  const threads = new HybridThreads({
    client,
    openProject: () => opened,
    runs: { attended: true },
  });
  onTestFinished(() => threads.close());
  return { threads, cwd };
}

/** Reads a thread's events up to the next of a type. */
export function reader(threads, id, after = 0) {
  const watching = new AbortController();
  const events = threads.watch(id, { after, signal: watching.signal })[Symbol.asyncIterator]();
  const seen = [];
  async function next(type) {
    do seen.push((await events.next()).value);
    while (seen.at(-1).type !== type);
    return seen.at(-1);
  }
  return { seen, next, stop: () => watching.abort() };
}
