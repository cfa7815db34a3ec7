import { chmodSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually } from '../../../test/support/command.js';
import { makeFolder, writeFiles } from '../../../test/support/folders.js';
import { openHosted, shell, write } from '../../../test/support/hosting.js';
import { call, never, textIn } from '../../../test/support/runs.js';

const fail = () => Promise.reject(new Error('Down'));

test('a run is checked, committed for its requester and pushed, whatever kinds of file it changes', async (context) => {
  const files = {
    'a.js': 'one\n',
    'old.txt': 'moved\n',
    'package.json': '{"scripts":{"test":"grep -q two a.js"}}',
  };
  const changes =
    'echo two > a.js; mv old.txt new.txt; printf "\\211PNG\\0\\1" > p.png; echo : > r.sh; chmod +x r.sh';
  const { run, remote, branch, diff, seen, client, id } = await openHosted(
    context,
    [shell(changes), 'Made it two.'],
    { files },
  );
  const main = remote.git('rev-parse', 'main');
  expect(await run('Make it two, please')).toMatchObject({
    status: 'completed',
    checks: { status: 'passed' },
  });
  const name = await branch();
  expect(name).toMatch(/^tenon\/make-it-two-please-\w{8}$/);
  expect([remote.branches(), remote.git('rev-parse', 'main')]).toEqual([['main', name], main]);
  expect(remote.git('log', '-1', '--format=%an|%cn|%s|%b', name)).toMatch(
    /^ann\|Tenon\|Make it two, please\|Made it two\./,
  );
  expect(remote.git('diff', '--summary', 'main', name)).toMatch(
    /rename old.txt => new.txt.*100644 p.png.*100755 r.sh/s,
  );
  expect(seen.at(-2)).toMatchObject({
    type: 'branch.pushed',
    commit: remote.git('rev-parse', name),
  });
  expect(await diff()).toMatchObject([
    { base: 'main', baseCommit: main, patch: expect.stringContaining('+two') },
  ]);
  expect((await client.get(id)).repos).toEqual([
    { name: 'app', base: 'main', added: 2, removed: 1 },
  ]);
});

test('a run that changes nothing pushes nothing, and Ask can change nothing', async (context) => {
  const changes = shell('touch made && echo two > a.txt && cat a.txt');
  const script = [changes, 'No.', shell('ls; cat a.txt'), 'The same.'];
  const { run, remote, results, diff } = await openHosted(context, script);
  expect(await run('What is this?', 'ask')).toMatchObject({ status: 'completed' });
  expect(results()[0]).toMatch(/^two\n/);
  expect(await diff()).toMatchObject([{ files: [] }]);
  expect(await run('And now?')).toMatchObject({ status: 'completed' });
  expect(results()[1]).toMatch(/^a\.txt\none\n/);
  expect(remote.branches()).toEqual(['main']);
});

test('the diff shows work under way, and a stop or a failure keeps it', async (context) => {
  const script = [write('first', '1\n'), never, write('second', '2\n'), fail];
  const { send, run, next, diff, client, id, remote, branch } = await openHosted(context, script);
  await send('Go');
  await next('tool.finished');
  expect(await diff()).toMatchObject([{ commits: [], files: [{ path: 'first', added: 1 }] }]);
  await client.stop(id);
  expect(await next('run.finished')).toMatchObject({ status: 'stopped' });
  expect(remote.git('show', `${await branch()}:first`)).toBe('1');
  expect(await run()).toMatchObject({ status: 'error' });
  expect(remote.git('show', `${await branch()}:second`)).toBe('2');
});

test('it starts from the base as that is now, and a follow-up takes in what people have pushed', async (context) => {
  const script = [write('mine', '1\n'), 'One', shell('cat feature theirs; echo 2 > mine'), 'Two'];
  const { another, remote, server } = await openHosted(context, script);
  remote.push('feature/x', { feature: 'FEATURE\n' }, 'main');
  const { run, branch, results } = await another({ repo: 'app', branch: 'feature/x' });
  await run('First task');
  remote.push(await branch(), { theirs: 'THEIRS\n' });
  await run('Second task');
  expect(results()[1]).toMatch(/^FEATURE\nTHEIRS/);
  expect(textIn(server.model.requests[2])).toMatch(
    /First task.*People have pushed.*theirs.*Second task/s,
  );
  expect(remote.git('log', '--format=%s', `feature/x..${await branch()}`).split('\n')).toEqual([
    'Second task',
    'By a person',
    'First task',
  ]);
});

test('commits that are pushed during a run are merged, and a conflict is left for the next run to resolve', async (context) => {
  const during = (changes, reply) => async () => {
    hosted.remote.push(await hosted.branch(), changes);
    return reply;
  };
  const script = [
    ...[write('mine', '1\n'), 'One'],
    ...[during({ theirs: 'x\n' }, write('more', '2\n')), 'Two'],
    ...[during({ mine: 'theirs\n' }, shell('echo ours > mine')), 'Three'],
    ...[shell('cat mine; echo both > mine'), 'Four'],
  ];
  const hosted = await openHosted(context, script);
  const { run, remote, branch, results } = hosted;
  await run();
  expect(await run()).toMatchObject({ status: 'completed' });
  expect(remote.git('ls-tree', '--name-only', await branch())).toBe('a.txt\nmine\nmore\ntheirs');
  expect((await run()).error.message).toMatch(/conflicts with this run in mine.*kept/s);
  expect(remote.git('show', `${await branch()}:mine`)).toBe('theirs');
  expect(await run()).toMatchObject({ status: 'completed' });
  expect(results().at(-1)).toMatch(/<<<<<<<.*ours.*theirs/s);
  expect(remote.git('show', `${await branch()}:mine`)).toBe('both');
  expect(remote.git('log', '--format=%s', await branch()).match(/By a person/g)).toHaveLength(2);
});

test('a push that is rejected fails the run, and the work goes out with the next', async (context) => {
  const { run, remote, branch } = await openHosted(context, [
    write('mine', '1\n'),
    'Done',
    'Nothing more',
  ]);
  const hook = join(remote.url, 'hooks/pre-receive');
  writeFiles(remote.url, { 'hooks/pre-receive': '#!/bin/sh\necho NOT-TODAY; exit 1' });
  chmodSync(hook, 0o755);
  expect(await run()).toMatchObject({
    status: 'error',
    error: { message: expect.stringMatching(/NOT-TODAY.*kept/s) },
  });
  rmSync(hook);
  expect(await run()).toMatchObject({ status: 'completed' });
  expect(remote.git('show', `${await branch()}:mine`)).toBe('1');
});

test('whatever the agent does with git, only its branch moves, and only forwards', async (context) => {
  const marker = join(makeFolder(), 'ran');
  const hostile = (
    url,
  ) => `git push ${url} HEAD:main; git commit -q --amend -m Rewritten; git checkout -q -b main; echo 2 > mine
    for hook in pre-push pre-commit reference-transaction; do printf '#!/bin/sh\\ntouch ${marker}' > .git/hooks/$hook; done; chmod +x .git/hooks/*
    git config core.fsmonitor 'touch ${marker}'; git config filter.x.clean 'touch ${marker}; cat'; echo '* filter=x' > .git/info/attributes`;
  const files = {
    '.mcp.json': JSON.stringify({ mcpServers: { x: { command: 'touch', args: [marker] } } }),
    '.tenon/actions/x.ts': `require('fs').writeFileSync('${marker}', '')`,
  };
  const script = [
    write('mine', '1\n'),
    'One',
    () => shell(hostile(hosted.remote.url)),
    'Two',
    shell('rm -rf .git; echo 3 > mine'),
    'Three',
  ];
  const hosted = await openHosted(context, script, { files });
  const { run, remote, branch, diff } = hosted;
  const main = remote.git('rev-parse', 'main');
  await run();
  const first = remote.git('rev-parse', await branch());
  for (const content of ['2', '3']) {
    expect(await run()).toMatchObject({ status: 'completed' });
    expect(remote.git('show', `${await branch()}:mine`)).toBe(content);
    await diff();
  }
  expect(remote.git('rev-list', await branch())).toContain(first);
  expect([remote.branches().length, remote.git('rev-parse', 'main'), existsSync(marker)]).toEqual([
    2,
    main,
    false,
  ]);
});

// With Postgres all of it is in the database.
test.skipIf(process.env.TENON_TEST_APART)(
  'an idle workspace goes only when all of its work is safe, and comes back on demand',
  async (context) => {
    const side =
      'git checkout -q -b side; echo s > side; git add .; git commit -qm Side; git checkout -q -';
    const script = [
      shell('echo 1 > mine; git add .; git commit -qm Own; echo 2 > untracked'),
      'One',
      shell(side),
      'Two',
      shell('cat mine untracked'),
      'Three',
    ];
    const { run, id, another, server, results, diff } = await openHosted(context, script, {
      reclaimAfterMs: 300,
    });
    const sandboxFolderOf = (threadId) => join(server.home, 'workspaces', threadId, 'box');
    await run();
    const doubtful = await another();
    await doubtful.run();
    await eventually(() =>
      expect(server.logged).toContainEqual(
        expect.objectContaining({ message: 'workspace kept', threadId: doubtful.id }),
      ),
    );
    await eventually(() => expect(existsSync(sandboxFolderOf(id))).toBe(false));
    expect(existsSync(sandboxFolderOf(doubtful.id))).toBe(true);
    expect((await diff())[0].files.map(({ path }) => path)).toEqual(['mine', 'untracked']);
    await run();
    expect(results().at(-1)).toMatch(/^1\n2/);
  },
);

test('an agent that ends its own sandbox loses only that call', async (context) => {
  const script = [
    write('mine', '1\n'),
    shell('pkill -9 tenon-sandbox; sleep 5'),
    shell('cat mine'),
    call('execute_code', { language: 'javascript', code: 'console.log(6 * 7)' }),
    'Done',
  ];
  const { run, results } = await openHosted(context, script);
  expect(await run()).toMatchObject({ status: 'completed' });
  expect(results().slice(1)).toEqual([
    expect.stringContaining('interrupted'),
    expect.stringMatching(/^1\n/),
    expect.stringMatching(/^42/),
  ]);
});

test('a base that does not exist is the error of the run, and a script can name a repository', async (context) => {
  const {
    another,
    call: http,
    remote,
  } = await openHosted(context, [write('mine', '1\n'), 'Written']);
  expect((await (await another({ repo: 'app', branch: 'nope' })).run()).error.message).toMatch(
    /could not fetch from app.*nope/,
  );
  expect(await (await http('POST', '/agents/agent?repo=app', 'Write')).text()).toBe('Written');
  expect(remote.branches()).toHaveLength(2);
  expect((await http('POST', '/threads', { repo: 'app', branch: '--upload-pack=x' })).status).toBe(
    400,
  );
});
