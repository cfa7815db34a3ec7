// A worker that is killed, or freezes, in the middle of a hosted run.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newHostingCluster } from './support/cluster.js';
import { eventually, fileAppears } from './support/command.js';
import { writeFiles } from './support/folders.js';
import { openThread, shell, write } from './support/hosting.js';
import { query } from './support/postgres.mjs';

const done = { text: 'Done' };
const WAIT = shell('touch late ../../began; until [ -e ../../go ]; do sleep 0.05; done');
const boxOf = ({ home }, { id }) => join(home, '.tenon/workspaces', id, 'box');

test('another worker rebuilds the workspace of one that is killed, with all that has a result, and still checks it', async (context) => {
  const files = {
    '.gitignore': 'ignored\nforced\n',
    'gone.js': '1',
    'package.json': '{"scripts":{"test":"test -e mine.js"}}',
  };
  const script = [
    shell(
      'echo 1 > stashed; git stash -qu; git rm -q gone.js; git commit -qm Own; touch ignored forced; git add -f forced',
    ),
    write('mine.js', '1\n'),
    WAIT,
    shell('ls; git stash list | wc -l'),
    done,
  ];
  const { client, worker, start, remote, requests, databaseUrl } = await newHostingCluster(
    context,
    script,
    files,
  );
  await client.request('saveEnvironment', {
    body: { name: 'dev', repos: ['app'], setup: 'touch made', secrets: { KEY: 'a-long-secret' } },
  });
  const thread = await openThread(client, { environment: 'dev' });
  await thread.send('Go');
  await fileAppears(boxOf(worker, thread), 'began');
  expect((await thread.diff())[0].files.map(({ path }) => path)).toEqual([
    'forced',
    'gone.js',
    'mine.js',
  ]);
  worker.child.kill('SIGKILL');
  await start('worker');

  expect(await thread.next('run.finished')).toMatchObject({
    status: 'completed',
    checks: { status: 'passed' },
  });
  expect(requests[3].text).toMatch(/outcome is unknown.*workspace was rebuilt/s);
  expect(thread.results().at(-1)).toMatch(/^forced\nignored\nmade\nmine.js\npackage.json\n1\n/);
  expect(
    remote.git('log', '--format=%s', '--name-only', `main..${await thread.branch()}`).split(/\n+/),
  ).toEqual(['Go', 'forced', 'mine.js', 'Own', 'gone.js']);
  expect(await query(databaseUrl, 'select distinct is_sealed from packs')).toEqual([
    { is_sealed: 1 },
  ]);
});

test('a worker that wakes late stores and pushes nothing, and has no stale files for the next run', async (context) => {
  const script = [write('mine', '1\n'), WAIT, done, shell('ls'), done];
  const { client, worker, start, remote } = await newHostingCluster(context, script);
  const thread = await openThread(client, { repo: 'app' });
  await thread.send('Go');
  await fileAppears(boxOf(worker, thread), 'began');
  worker.child.kill('SIGSTOP');
  const second = await start('worker');
  const { seq } = await thread.next('run.finished');
  second.child.kill('SIGTERM');
  await second.done;
  writeFiles(boxOf(worker, thread), { go: '' });
  worker.child.kill('SIGCONT');

  expect(await thread.run()).toMatchObject({ status: 'completed' });
  expect(thread.seen.find((it) => it.seq === seq + 1).type).toBe('run.started');
  expect(thread.results().at(-1)).toMatch(/^a.txt\nmine\n/);
  expect(remote.git('ls-tree', '--name-only', await thread.branch())).toBe('a.txt\nmine');
});

test('a run that keeps ending its workers fails, with its work pushed', async (context) => {
  const { client, worker, start, remote, databaseUrl, requests } = await newHostingCluster(
    context,
    [write('mine', '1\n'), WAIT],
  );
  const thread = await openThread(client, { repo: 'app' });
  await thread.send('Go');
  await fileAppears(boxOf(worker, thread), 'began');
  // As if this were the sixth, since each takes the queue over ten seconds to notice.
  await query(databaseUrl, `update runs set body = replace(body, '"crashes":0', '"crashes":5')`);
  worker.child.kill('SIGKILL');
  await start('worker');
  expect((await thread.next('run.finished')).error.message).toContain('given up');
  expect([requests.length, remote.git('show', `${await thread.branch()}:mine`)]).toEqual([2, '1']);
  await eventually(async () => expect((await client.request('me')).org.activeRuns).toBe(0));
});

test('changes that the database refused once go in with the next', async (context) => {
  const { client, worker, start, databaseUrl } = await newHostingCluster(context, [
    write('one', '1'),
    write('two', '2'),
    done,
    shell('ls'),
    done,
  ]);
  await query(
    databaseUrl,
    `create sequence tries;
    create function refuse() returns trigger language plpgsql as 'begin if nextval(''tries'') = 2 then raise disk_full; end if; return new; end';
    create trigger refuse before insert on packs for each row execute function refuse()`,
  );
  const thread = await openThread(client, { repo: 'app' });
  await thread.run();
  worker.child.kill('SIGTERM');
  await Promise.all([worker.done, start('worker')]);
  await thread.run();
  expect(thread.results().at(-1)).toMatch(/^a.txt\none\ntwo\n/);
});
