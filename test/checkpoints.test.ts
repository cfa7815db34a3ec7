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
const sandboxFolderOf = ({ home }, { id }) => join(home, '.tenon/workspaces', id, 'box');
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
  await fileAppears(sandboxFolderOf(worker, thread), 'began');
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
  const folder = sandboxFolderOf(worker, thread);
  const stored = async () =>
    (await query(databaseUrl, 'select count(*)::int, sum(length(body))::int from packs'))[0];
  await thread.send('Go');
  await fileAppears(folder, 'early');
  expect(await changedIn(thread)).toEqual(['first']);

  writeFiles(folder, { 'early.go': '' });
  for (const _ of many) await thread.next('tool.finished');
  await fileAppears(folder, 'many');
  expect((await stored()).count).toBeLessThan(20);
  expect(await changedIn(thread)).toHaveLength(61);

  writeFiles(folder, { 'many.go': '' });
  await fileAppears(folder, 'large');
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

const warningsOf = ({ seen }) =>
  seen.flatMap((event) => (event.type === 'warning.raised' ? event.text : []));

test("a file that a self-ignoring .gitignore of setup's hides is not pushed after a rebuild", async (context) => {
  const script = [shell('echo private > conf/my.key; echo 1 > work'), done, done];
  const { client, worker, start, remote } = await newHostingCluster(context, script, {
    'conf/README': '',
  });
  const setup = "printf '.gitignore\\n*.key\\n' > conf/.gitignore";
  await client.request('saveEnvironment', { body: { name: 'dev', repos: ['app'], setup } });
  const thread = await openThread(client, { environment: 'dev' });
  await thread.run();
  // To take this in, Tenon commits the rebuilt files before setup has run again.
  const branch = await thread.branch();
  remote.push(branch, { theirs: '1' });
  await replaceWorker(worker, start);
  expect(await thread.run()).toMatchObject({ status: 'completed' });
  expect(remote.git('ls-tree', '-r', '--name-only', branch)).toBe('conf/README\ntheirs\nwork');
});

test('a thread that is too large for one pack goes on adding packs, on the next worker too', async (context) => {
  const large = (name) =>
    shell(`head -c 52000000 /dev/urandom > ${name}; git add ${name}; git commit -qm ${name}`);
  const script = [
    ...[large('a'), large('b'), write('first', '1'), pause('one')],
    ...[write('second', '1'), pause('two')],
    ...[shell('ls; cat a b | wc -c; git reset -q origin/main; rm a b'), done],
  ];
  const { client, worker, start, databaseUrl } = await newHostingCluster(context, script, {
    readme: '',
  });
  const thread = await openThread(client, { repo: 'app' });
  const stored = async () => (await query(databaseUrl, 'select count(*)::int from packs'))[0].count;
  await thread.send('Go');
  for (let n = 0; n < 3; n++) await thread.next('tool.finished');
  await fileAppears(sandboxFolderOf(worker, thread), 'one');
  const [{ hosting }] = await query(databaseUrl, 'select hosting from thread_owners');
  // The prune was given up at the second commit, and the next call has not tried it again.
  expect([await stored(), JSON.parse(hosting).checkouts[0].series.count]).toEqual([4, 2]);

  const second = await replaceWorker(worker, start);
  for (let n = 0; n < 2; n++) await thread.next('tool.finished');
  await fileAppears(sandboxFolderOf(second, thread), 'two');
  await replaceWorker(second, start);
  expect(await thread.next('run.finished')).toMatchObject({ status: 'completed' });
  expect(thread.results().at(-1)).toMatch(/^a\nb\nfirst\nreadme\nsecond\n104000000\n/);
  expect(warningsOf(thread)).toEqual([]);
  expect(await stored()).toBe(1);
}, 300_000);

test('work after a shallow fetch is kept, and the rebuilt repository is sound', async (context) => {
  const script = [
    shell(`git init -qb main ~/up; for n in 1 2; do git -C ~/up commit -q --allow-empty -m $n; done
      git remote add up file://$HOME/up; git fetch -q --depth 1 up; git switch -qd up/main`),
    ...[write('mine', '1'), pause('fetched')],
    shell('git switch -q tenon/$(ls .git/refs/heads/tenon)'),
    done,
    ...[
      shell('git fsck --no-dangling && git log --format=%s up/main; ls'),
      write('more', ''),
      done,
    ],
  ];
  const { client, worker, start, remote } = await newHostingCluster(context, script);
  const thread = await openThread(client, { repo: 'app' });
  await thread.send('Go');
  await fileAppears(sandboxFolderOf(worker, thread), 'fetched');
  expect(await changedIn(thread)).toEqual(['a.txt', 'mine']);
  writeFiles(sandboxFolderOf(worker, thread), { 'fetched.go': '' });
  await thread.next('run.finished');
  await replaceWorker(worker, start);
  expect(await thread.run()).toMatchObject({ status: 'completed' });
  expect(thread.results().at(-2)).toMatch(/^2\na.txt\nmine\n/);
  expect(remote.git('ls-tree', '--name-only', await thread.branch())).toBe('a.txt\nmine\nmore');
  expect(warningsOf(thread)).toEqual([]);
});

test("a repository's noUndo setting keeps no change out of a checkpoint", async (context) => {
  const script = [
    ...[shell('echo 2 > data/a'), shell('echo 3 | tee data/a > data/new; rm data/gone')],
    ...[pause('changed'), shell('grep -r . data | sort'), done],
  ];
  const { client, worker, start } = await newHostingCluster(context, script, {
    '.tenon/settings.yaml': 'noUndo: [data]\n',
    'data/a': '1\n',
    'data/gone': '1\n',
    'data/same': '1\n',
  });
  const thread = await openThread(client, { repo: 'app' });
  await thread.send('Go');
  await fileAppears(sandboxFolderOf(worker, thread), 'changed');
  await replaceWorker(worker, start);
  expect(await thread.next('run.finished')).toMatchObject({ status: 'completed' });
  expect(thread.results().at(-1)).toMatch(/^data\/a:3\ndata\/new:3\ndata\/same:1\n/);
  expect(warningsOf(thread)).toEqual([]);
});

test('a whole pack that lacks an object does not replace the packs that have it', async (context) => {
  const script = [
    shell(`git switch -qc side; echo precious > kept; git add kept; git commit -qm Side
      git switch -q -`),
    // As a failing disk might, this gives each copy of the object another content.
    shell(`fileOf() { echo $1 | sed 's|..|&/|'; }
      wrong=.git/objects/$(fileOf $(echo wrong | git hash-object -w --stdin))
      find ../.. -path "*/$(fileOf $(git rev-parse side:kept))" -exec cp -f $wrong {} ';'
      git show side:kept; echo 1 > mine`),
    ...[done, shell('git show side:kept; ls'), done],
  ];
  const { client, worker, start } = await newHostingCluster(context, script);
  const thread = await openThread(client, { repo: 'app' });
  await thread.run();
  expect(thread.results().at(-1)).toMatch(/^wrong\n/);
  await replaceWorker(worker, start);
  await thread.run();
  expect(thread.results().at(-1)).toMatch(/^precious\na.txt\nmine\n/);
});
