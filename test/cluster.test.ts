// Servers and workers that share Postgres, as they are built.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TenonClient } from '../src/api/client.js';
import { newCluster, newHostingCluster } from './support/cluster.js';
import { fileAppears } from './support/command.js';
import { postgres } from './support/databases.js';
import { writeFiles } from './support/folders.js';
import { makeRemote, openThread, shell, write } from './support/hosting.js';
import { query } from './support/postgres.mjs';
import { call } from './support/runs.js';
import { reader } from './support/server.js';
import { newTeam } from './support/team.js';

const done = { text: 'Done' };
const waitFor = (folder) =>
  shell(`echo ran >> ${folder}/log; until [ -e ${folder}/go ]; do sleep 0.05; done; echo finished`);

test('a message waits for a worker, and its slot, its answer and its stop hold across servers', async (context) => {
  const ask = call('open_pull_request', { title: 'T', body: 'B' });
  const { start, admin, clientOf, operator } = await newCluster(context, [
    { text: 'Asking now', ...ask },
    waitFor('.'),
  ]);
  const [one, two, token] = await Promise.all([
    start('serve', '--no-worker'),
    start('serve', '--no-worker'),
    admin('token', 'create', '--user', 'ann'),
  ]);
  await admin('repo', 'add', 'app', makeRemote().url);
  await operator.tenon('org', 'set', 'acme', '--max-runs', '1');
  const clients = [clientOf(one, token), clientOf(two, token)];
  const threads = await Promise.all(
    [0, 1, 0, 1, 0, 1].map((n) => openThread(clients[n], { repo: 'app' })),
  );
  const queued = await openThread(clients[0], { repo: 'app' });
  const runId = await queued.send('Never mind');
  await clients[1].stop(queued.id);
  expect(await queued.next('run.finished')).toMatchObject({ runId, status: 'stopped' });
  const sent = await Promise.allSettled(threads.map((it) => it.send('Go')));
  expect(sent.map(({ reason }) => reason?.status).filter((it) => it !== 429)).toEqual([undefined]);
  const n = sent.findIndex(({ value }) => value);
  const [{ id }, other] = [threads[n], clients[1 - (n % 2)]];
  const { next, seen } = reader(other, id);

  const worker = await start('worker');
  await other.approve(id, (await next('approval.requested')).approvalId, { decision: 'deny' });
  await next('tool.started');
  await other.stop(id);
  expect(await next('run.finished')).toMatchObject({ runId: sent[n].value, status: 'stopped' });
  expect(seen.flatMap((it) => (it.type === 'text.delta' ? it.text : [])).join('')).toBe(
    'Asking now',
  );

  const metrics = (secret) =>
    fetch(`${worker.url}/metrics`, { headers: { authorization: `Bearer ${secret}` } });
  expect((await metrics(token)).status).toBe(401);
  const text = await (await metrics('for-metrics')).text();
  for (const line of [
    'runs_total{status="stopped"} 1',
    'queue_wait_seconds_count 1',
    'step_seconds_count{kind="model"} 2',
    'runs_queued 0',
  ])
    expect(text).toContain(`tenon_${line}\n`);
  expect(text).toMatch(/tokens_total{kind="input"} [1-9].*cost_dollars_total 0\.\d/s);
});

test('a run that is stopped while it waits, in a thread that is held, is ended by its worker', async (context) => {
  const { start, admin, clientOf, databaseUrl, requests } = await newCluster(context, [done]);
  const [server, token] = await Promise.all([
    start('serve', '--no-worker'),
    admin('token', 'create', '--user', 'ann'),
  ]);
  const client = clientOf(server, token);
  const thread = await openThread(client, {});
  await query(databaseUrl, `update threads set lease_holder = '{}', lease_expires_at = '9999'`);
  const runId = await thread.send('Never mind');
  await client.stop(thread.id);
  expect(await client.read(thread.id)).toEqual([]);

  await query(databaseUrl, 'update threads set lease_holder = null');
  await start('worker');
  expect(await thread.next('run.finished')).toMatchObject({ runId, status: 'stopped' });
  expect(requests).toEqual([]);
});

test("a laptop's call outlasts a crash of the database and a worker's SIGTERM, and runs once", async (context) => {
  const { server, worker, start, token, laptopOf, requests } = await newHostingCluster(context, [
    waitFor('.'),
    done,
  ]);
  const laptop = laptopOf(server, token);
  const task = laptop.start(['--cloud', '-p', '--permissions', 'full', '--no-checks', 'Go']);
  await fileAppears(laptop.project, 'log');
  const database = await postgres(context);
  await database.stop('immediate');
  await database.start();
  worker.child.kill('SIGTERM');
  expect((await worker.done).code).toBe(0);
  writeFiles(laptop.project, { go: '' });
  await start('worker');
  expect(await task.done).toMatchObject({ code: 0, stdout: 'Done\n' });
  expect([
    readFileSync(join(laptop.project, 'log'), 'utf8'),
    requests[1].toolResults[0].text,
  ]).toEqual(['ran\n', expect.stringContaining('finished')]);
});

test('one command moves a SQLite server whole, with a run that is under way', async (context) => {
  const team = await newTeam(
    [write('first', '1\n'), done, write('second', '2\n'), waitFor('../..')],
    { flags: ['--drain', '0'] },
  );
  const cluster = await newCluster(context, [shell('printf %s "$KEY" | wc -c; ls'), done]);
  const [old, remote] = [new TenonClient({ ...team, patienceMs: 0 }), makeRemote()];
  await team.operator.tenon('repo', 'add', 'app', remote.url, '--org', 'acme');
  await old.request('saveEnvironment', {
    body: { name: 'dev', repos: ['app'], secrets: { KEY: 'a-long-secret' } },
  });
  const thread = await openThread(old, { environment: 'dev' });
  await thread.run();
  await thread.send('More');
  await fileAppears(team.operator.tenonHome, 'workspaces', thread.id, 'box/log');
  const view = (client) =>
    Promise.all(
      ['listTokens', 'listMembers', 'getUsage', 'listRepos', 'listEnvironments'].map((it) =>
        client.request(it),
      ),
    );
  const [before, log] = [await view(old), await old.read(thread.id)];
  await old.close();

  const move = (key) =>
    team.operator.start(['move-to-postgres'], {
      env: { ...team.operator.env, TENON_DATABASE_URL: cluster.databaseUrl, TENON_SECRET_KEY: key },
    }).done;
  const key = readFileSync(join(team.operator.tenonHome, 'secret.key'), 'utf8');
  expect((await move(key)).stderr).toContain('Stop the server first');
  await team.end('SIGTERM');
  expect((await move('x'.repeat(40))).stderr).toContain('secret.key holds');
  expect(await move(key)).toMatchObject({ code: 0, stdout: expect.stringContaining('threads: 1') });
  expect((await move(key)).stderr).toContain('Give an empty one');

  cluster.operator.env.TENON_SECRET_KEY = key;
  const client = cluster.clientOf(await cluster.start('serve', '--no-worker'), team.token);
  expect([await view(client), (await client.read(thread.id)).slice(0, log.length)]).toEqual([
    before,
    log,
  ]);
  const { next } = reader(client, thread.id, log.length);
  await cluster.start('worker');
  expect(await next('run.finished')).toMatchObject({ status: 'completed' });
  expect(cluster.requests[1].toolResults.at(-1).text).toMatch(/^13\na.txt\nfirst\nsecond\n/);
  expect(remote.git('ls-tree', '--name-only', (await client.get(thread.id)).branch)).toBe(
    'a.txt\nfirst\nsecond',
  );
});

test('without Postgres or without a key, it says what is missing', async (context) => {
  const { operator, start } = await newCluster(context, []);
  const without = async (name, ...args) =>
    (await operator.start(args, { env: { ...operator.env, [name]: '' } }).done).stderr;
  expect(await without('TENON_DATABASE_URL', 'worker')).toContain('Set TENON_DATABASE_URL');
  expect(await without('TENON_DATABASE_URL', 'serve', '--no-worker', '--port', '0')).toContain(
    'Set TENON_DATABASE_URL',
  );
  expect(await without('TENON_SECRET_KEY', 'worker')).toContain('the same TENON_SECRET_KEY');
  await start('worker');
  operator.env.TENON_SECRET_KEY = 'x'.repeat(40);
  expect((await operator.tenon('worker')).stderr).toContain('is not the key');
});
