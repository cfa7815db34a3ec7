import { expect, onTestFinished } from 'vitest';
import { TenonClient } from '../../src/api/client.js';
import { eventually, jsonLines, newUser, newUserWithModel } from './command.js';
import { newDatabase, SECRET_KEY } from './databases.js';
import { makeFolder } from './folders.js';
import { makeRemote } from './hosting.js';
import { requireSandbox } from './sandbox.js';

/** The built command on several machines, each with a home of its own, that share a database and a scripted model. */
export async function newCluster(context, script) {
  await requireSandbox(context);
  const databaseUrl = await newDatabase(context);
  const shared = {
    TENON_DATABASE_URL: databaseUrl,
    TENON_SECRET_KEY: SECRET_KEY,
    TENON_METRICS_TOKEN: 'for-metrics',
  };
  const operator = await newUserWithModel(script, { env: shared });

  async function start(...args) {
    const home = makeFolder();
    const running = operator.start([...args, '--port', '0', '--drain', '0'], {
      env: { ...operator.env, HOME: home },
    });
    await eventually(() =>
      expect(running.output).toMatchObject({
        stdout: expect.stringMatching(/"(listening|working)".*\n/),
      }),
    );
    return { ...running, home, url: jsonLines(running.output.stdout).find(({ url }) => url).url };
  }
  const admin = async (...args) => (await operator.tenon(...args, '--org', 'acme')).stdout.trim();
  function clientOf({ url }, token) {
    const client = new TenonClient({ url, token });
    onTestFinished(() => client.close());
    return client;
  }
  const laptopOf = ({ url }, token) => newUser({ env: { TENON_URL: url, TENON_API_KEY: token } });
  return { databaseUrl, operator, requests: operator.requests, start, admin, clientOf, laptopOf };
}

/** With a server that works no runs, one worker, and the repository `app`. They start at once, on an empty database. */
export async function newHostingCluster(context, script, files) {
  const cluster = await newCluster(context, script);
  const [server, worker, token] = await Promise.all([
    cluster.start('serve', '--no-worker'),
    cluster.start('worker'),
    cluster.admin('token', 'create', '--user', 'ann'),
  ]);
  const remote = makeRemote(files);
  await cluster.admin('repo', 'add', 'app', remote.url);
  return { ...cluster, server, worker, token, remote, client: cluster.clientOf(server, token) };
}
