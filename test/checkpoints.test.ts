// What the database keeps of a hosted thread's workspace, and what another worker makes of it.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { newHostingCluster } from './support/cluster.js';
import { eventually, fileAppears } from './support/command.js';
import { git, makeFolder, writeFiles } from './support/folders.js';
import { openThread, shell, write } from './support/hosting.js';
import { query } from './support/postgres.mjs';

const done = { text: 'Done' };
const pause = (name) =>
  shell(`touch ../../${name}; until [ -e ../../${name}.go ]; do sleep 0.05; done`);
const boxOf = ({ home }, { id }) => join(home, '.tenon/workspaces', id, 'box');
const changedIn = async (thread) => (await thread.diff())[0].files.map(({ path }) => path);

async function replaceWorker({ child, done: ended }, start) {
  child.kill('SIGTERM');
  await ended;
  return start('worker');
}

test("a rebuild has the agent's ignored files, which reach no diff, push or other thread, and none of setup's", async (context) => {
  const script = [
    shell(`echo TOKEN=private > .env; echo 2 >> cache/log; echo 1 > out/mine; git tag v1
      echo staged > a.txt; git add a.txt; echo later > a.txt`),
    pause('began'),
    shell('wc -c < .env; cat cache/log; git tag; git show :a.txt; cat a.txt; ls out'),
    done,
  ];
  const files = { '.gitignore': '.env\ncache\n', 'a.txt': 'one\n' };
  const cluster = await newHostingCluster(context, script, files);
  const { client, worker, start, remote, databaseUrl } = cluster;
  const setup = 'mkdir cache; echo 1 > cache/log; mkdir -p out; touch out/made';
  await client.request('saveEnvironment', { body: { name: 'dev', repos: ['app'], setup } });
  const thread = await openThread(client, { environment: 'dev' });
  await thread.send('Go');
  await fileAppears(boxOf(worker, thread), 'began');
  expect(await changedIn(thread)).toEqual(['a.txt', 'out/mine']);
  await replaceWorker(worker, start);

  expect(await thread.next('run.finished')).toMatchObject({ status: 'completed' });
  expect(thread.results().at(-1)).toMatch(/^14\n1\nv1\nstaged\nlater\nmade\nmine\n/);
  expect(remote.git('ls-tree', '-r', '--name-only', await thread.branch())).toBe(
    '.gitignore\na.txt\nout/mine',
  );
  expect(remote.git('tag')).toBe('');
  expect(await query(databaseUrl, 'select distinct is_sealed from packs')).toEqual([
    { is_sealed: 1 },
  ]);
});

test('a setup that runs beside ignored files from a checkpoint is not cached for other threads', async (context) => {
  const script = [shell('echo private > .env'), done, shell('cat .env'), done];
  const { client, worker, start } = await newHostingCluster(context, script, {
    '.gitignore': '.env\n',
  });
  const body = { name: 'dev', repos: ['app'], setup: 'touch made' };
  await client.request('saveEnvironment', { body });
  const thread = await openThread(client, { environment: 'dev' });
  await thread.run();
  const second = await replaceWorker(worker, start);
  await thread.run();
  const archivesOf = ({ home }) =>
    readdirSync(join(home, '.tenon/setups'), { recursive: true }).filter((it) => /tar$/.test(it));
  expect(thread.results().at(-1)).toMatch(/^private\n/);
  expect([archivesOf(worker).length, archivesOf(second).length]).toEqual([1, 0]);
});

test('packs are pruned when they are many or mostly garbage, and a machine that has only earlier ones catches up', async (context) => {
  const many = Array.from({ length: 60 }, (_, n) => write(`file-${n}`, `${n}\n`));
  const churn = Array.from({ length: 8 }, (_, n) =>
    shell(`head -c 60000${n} /dev/urandom > churn`),
  );
  const script = [
    ...[write('first', '1\n'), pause('early')],
    ...[...many, pause('many')],
    ...[...churn, pause('large')],
    ...[shell('ls | wc -l; wc -c < churn'), done],
  ];
  const { client, worker, start, databaseUrl } = await newHostingCluster(context, script);
  const thread = await openThread(client, { repo: 'app' });
  const box = boxOf(worker, thread);
  const stored = async () =>
    (await query(databaseUrl, 'select count(*)::int, sum(length(body))::int from packs'))[0];
  await thread.send('Go');
  await fileAppears(box, 'early');
  expect(await changedIn(thread)).toEqual(['first']);

  writeFiles(box, { 'early.go': '' });
  for (const _ of many) await thread.next('tool.finished');
  await fileAppears(box, 'many');
  expect((await stored()).count).toBeLessThan(20);
  expect(await changedIn(thread)).toHaveLength(61);

  writeFiles(box, { 'many.go': '' });
  await fileAppears(box, 'large');
  // Encrypted and in Base64, each version of the file takes 1.07 MB.
  expect((await stored()).sum).toBeLessThan(3_500_000);
  await replaceWorker(worker, start);
  expect(await thread.next('run.finished')).toMatchObject({ status: 'completed' });
  expect(thread.results().at(-1)).toMatch(/^63\n600007\n/);
  expect((await stored()).count).toBe(1);
});

test('the packs of one repository are pruned without those of another', async (context) => {
  const script = [write('lib/kept.db', '1'), write('app/mine', '1'), done, shell('ls *'), done];
  const cluster = await newHostingCluster(context, script, { '.gitignore': '*.db\n' });
  const { client, worker, start, remote, admin } = cluster;
  await admin('repo', 'add', 'lib', remote.url);
  await client.request('saveEnvironment', { body: { name: 'dev', repos: ['lib', 'app'] } });
  const thread = await openThread(client, { environment: 'dev' });
  await thread.run();
  await replaceWorker(worker, start);
  await thread.run();
  expect(thread.results().at(-1)).toMatch(/^app:\nmine\n\nlib:\nkept.db\n/);
});

test('a server that is about to read packs which are then pruned reads the new ones', async (context) => {
  const { client, databaseUrl } = await newHostingCluster(context, [write('mine', '1'), done]);
  const thread = await openThread(client, { repo: 'app' });
  await thread.run();
  const pruner = new pg.Client(databaseUrl);
  await pruner.connect();
  onTestFinished(() => pruner.end());
  await pruner.query('begin; lock table packs');
  const changed = changedIn(thread);
  const waiting = "select 1 from pg_locks where not granted and relation = 'packs'::regclass";
  await eventually(async () => expect(await query(databaseUrl, waiting)).toHaveLength(1));
  await pruner.query(`update packs set position = 100;
    update thread_owners set hosting = jsonb_set(hosting::jsonb, '{packs}', '100')::text; commit`);
  expect(await changed).toEqual(['mine']);
});

test('a checkpoint of format 3 rebuilds its workspace, and is then replaced', async (context) => {
  const look = 'git branch --format="%(HEAD)%(refname:short)"; git log --format=%s -1 MERGE_HEAD';
  const script = [done, shell(`ls; git show stash@{0}:a.txt stash@{1}:a.txt; ${look}`), done];
  const files = { '.gitignore': 'forced\n', 'a.txt': 'one\n', gone: '' };
  const cluster = await newHostingCluster(context, script, files);
  const { client, worker, start, remote, databaseUrl } = cluster;
  const thread = await openThread(client, { repo: 'app' });
  await thread.run();
  worker.child.kill('SIGTERM');
  await worker.done;

  // One commit of the files has all others as its parents, and the pack is not encrypted.
  const copy = makeFolder();
  const inCopy = (...args) => git(copy, ...args).trim();
  inCopy('clone', '--quiet', remote.url, '.');
  const tip = inCopy('rev-parse', 'HEAD');
  const [older, newer] = ['older\n', 'newer\n'].map((text) => {
    writeFiles(copy, { 'a.txt': text });
    return inCopy('stash', 'create');
  });
  const [own, side] = ['Own', 'Side'].map((it) =>
    inCopy('commit-tree', 'HEAD^{tree}', '-p', tip, '-m', it),
  );
  writeFiles(copy, { forced: '1', mine: '1' });
  inCopy('rm', '--quiet', 'gone');
  inCopy('add', '--force', '.');
  const tree = inCopy('write-tree');
  const parents = [own, side, older, newer].flatMap((it) => ['-p', it]);
  const id = inCopy('commit-tree', tree, ...parents, '-m', 'Checkpoint');
  const options = { cwd: copy, input: `${id}\n^${tip}\n` };
  const pack = execFileSync('git', ['pack-objects', '-q', '--revs', '--stdout'], options);
  const others = `${side} refs/heads/side\n${older} refs/stash\n${newer} refs/stash`;
  const checkpoint = { id, tree, tip, branch: own, head: own, merging: side, others };
  const branch = await thread.branch();
  const checkouts = [{ repo: 'app', base: 'main', baseCommit: tip, checkpoint }];
  await query(databaseUrl, 'update thread_owners set hosting = $1', [
    JSON.stringify({ branch, checkouts, site: 'gone', packs: 1 }),
  ]);
  await query(databaseUrl, 'delete from packs');
  await query(databaseUrl, "insert into packs values ($1, 1, 'app', $2, 0)", [
    thread.id,
    pack.toString('base64'),
  ]);

  expect(await changedIn(thread)).toEqual(['a.txt', 'forced', 'gone', 'mine']);
  await start('worker');
  expect(await thread.run()).toMatchObject({ status: 'completed' });
  expect(thread.results().at(-1)).toContain(
    `a.txt\nforced\nmine\nnewer\nolder\n side\n*${branch}\nSide\n`,
  );
  expect(remote.git('ls-tree', '--name-only', branch)).toBe('.gitignore\na.txt\nforced\nmine');
  expect(await query(databaseUrl, 'select is_sealed from packs')).toEqual([{ is_sealed: 1 }]);
});
