// What a server stored with any release must open, whole, in this one.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test } from 'vitest';
import { TenonClient } from '../src/api/client.js';
import { Vault } from '../src/server/data/vault.js';
import { CLONE } from './support/command.js';
import { makeFolder } from './support/folders.js';
import { openServer, reader } from './support/server.js';

const fixture = (name) => readFileSync(join(CLONE, 'test/fixtures', name), 'utf8');

test('a token still signs in, threads are whole and go on, and a secret still opens', async () => {
  const { token, key, plain, hosted } = JSON.parse(fixture('server-format-3.json'));
  const home = makeFolder({ 'secret.key': `${key}\n` });
  const db = new DatabaseSync(join(home, 'server.db'), { enableForeignKeyConstraints: false });
  db.exec(fixture('server-format-3.sql'));
  const bodies = (query, ...values) =>
    db
      .prepare(query)
      .all(...values)
      .map(({ body }) => JSON.parse(body));
  const logs = [plain, hosted].map((id) => [
    id,
    bodies('select body from events where thread_id = ? order by seq', id),
  ]);
  const [environment] = bodies('select body from environments');
  db.close();

  const server = await openServer(['OK'], { home });
  const client = new TenonClient({ url: server.url, token });
  onTestFinished(() => client.close());
  for (const [id, stored] of logs) {
    const { next, seen } = reader(client, id);
    await next('run.finished');
    expect(seen).toEqual(stored);
  }
  expect((await client.get(hosted)).repos).toMatchObject([{ name: 'app' }]);
  expect(new Vault(home).open(environment.secrets.KEY, `${environment.id} KEY`)).toBe(
    'STORED-SECRET',
  );

  await client.send(plain, { content: 'More' });
  const { next } = reader(client, plain, logs[0][1].length);
  expect(await next('run.finished')).toMatchObject({ text: 'OK' });
  expect(JSON.stringify(server.model.requests)).toMatch(/STORED-TASK.*STORED-ANSWER.*More/);
});

test('a job that an earlier release queued is run, with its id and its options', async () => {
  const { token, key, plain } = JSON.parse(fixture('server-format-3.json'));
  const home = makeFolder({ 'secret.key': `${key}\n` });
  const db = new DatabaseSync(join(home, 'server.db'), { enableForeignKeyConstraints: false });
  db.exec(fixture('server-format-3.sql'));
  for (const id of ['first', 'second']) {
    const content = [{ type: 'text', text: id }];
    db.prepare('insert into inbox (thread_id, id, body) values (?, ?, ?)').run(
      plain,
      id,
      JSON.stringify({ kind: 'message', id, content, agent: 'agent', waits: true }),
    );
  }
  const job = {
    options: { effort: 'low' },
    queued: [['second', { effort: 'high' }]],
    order: { runId: 'promised', kind: 'message', messageId: 'first' },
    job: { id: 'entry', time: 1 },
    claim: { id: 'dead-worker', job: 'entry' },
    crashes: 0,
  };
  db.prepare(
    "insert into runs select thread_id, org_id, 'running', ? from thread_owners where thread_id = ?",
  ).run(JSON.stringify(job), plain);
  const { seq } = db.prepare('select max(seq) as seq from events where thread_id = ?').get(plain);
  db.close();

  const server = await openServer(['One', 'Two'], { home });
  const client = new TenonClient({ url: server.url, token });
  onTestFinished(() => client.close());
  const { next } = reader(client, plain, seq);
  expect(await next('run.finished')).toMatchObject({ runId: 'promised', text: 'One' });
  expect(await next('run.finished')).toMatchObject({ text: 'Two' });
  expect(server.model.requests.map(({ effort }) => effort)).toEqual(['low', 'high']);
});
