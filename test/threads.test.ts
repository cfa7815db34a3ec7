import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect, test } from 'vitest';
import { eventually, fileAppears, jsonLines, newUserWithModel } from './support/command.js';
import { makeRepository, writeFiles } from './support/folders.js';
import { APIS } from './support/model-server.js';
import { call, deferred } from './support/runs.js';

const ok = () => ({ text: 'OK' });

test('--session and --continue go on with a thread, and a plain run starts afresh', async () => {
  const { tenon, start, requests } = await newUserWithModel(ok);
  await tenon('-p', 'ONE', '--session', 'work');
  await tenon('-p', 'TWO');
  await tenon('-p', 'THREE', '--continue');
  await tenon('-p', 'FOUR', '--session', 'work');
  await start(['-p', 'FIVE', '--session', 'work'], { cwd: makeRepository() }).done;

  const tasks = requests.map(({ text }) => text.match(/ONE|TWO|THREE|FOUR|FIVE/g).join());
  expect(tasks).toEqual(['ONE', 'TWO', 'TWO,THREE', 'ONE,FOUR', 'FIVE']);
});

test('threads can be listed, shown, exported, deleted, restored and erased', async () => {
  const { tenon, tenonHome } = await newUserWithModel(() => ({ text: 'THE-ANSWER' }));
  const live = jsonLines((await tenon('--json', 'THE-TASK', '--session', 'work')).stdout);
  const id = live[0].threadId;
  const threads = async (...args) => (await tenon('threads', ...args)).stdout;

  expect(await threads()).toMatch(
    new RegExp(`^${id} {2}[-\\d]+ \\d\\d:\\d\\d {2}\\[work\\] THE-TASK\n$`),
  );
  expect(jsonLines(await threads('--json'))).toMatchObject([{ id, name: 'work' }]);
  expect(await threads('show', 'work')).toMatch(/> THE-TASK\nTHE-ANSWER\ncompleted: .* tokens in/);
  expect(jsonLines(await threads('export', id.slice(0, 6)))).toEqual(live.filter(({ seq }) => seq));

  expect(await threads('delete', 'work')).toContain(`tenon threads restore ${id}`);
  expect(await threads()).toBe('');
  expect(await threads('--deleted')).toContain(id);
  await threads('restore', id);
  expect(await threads('show', 'work')).toContain('THE-ANSWER');

  await threads('delete', 'work', '--forever');
  expect((await threads('--deleted')) + (await threads())).toBe('');
  expect(readFileSync(join(tenonHome, 'threads.db'), 'latin1')).not.toMatch(/THE-(TASK|ANSWER)/);
});

test('only their owner can read threads', async () => {
  const { tenon, tenonHome } = await newUserWithModel(ok);
  await tenon('-p', 'Go');
  expect(statSync(tenonHome).mode & 0o777).toBe(0o700);
  expect(statSync(join(tenonHome, 'threads.db')).mode & 0o777).toBe(0o600);
});

test('an old thread is never swept away', async () => {
  const { tenon, tenonHome } = await newUserWithModel(ok);
  await tenon('-p', 'OLD-TASK', '--session', 'old');
  const db = new DatabaseSync(join(tenonHome, 'threads.db'));
  db.exec(`update threads set created_at = '2020-01-01T00:00:00.000Z', updated_at = created_at`);
  db.close();
  await tenon('-p', 'Something new');
  expect((await tenon('threads', 'show', 'old')).stdout).toContain('OLD-TASK');
});

test('a second process on a thread is refused, and the first loses nothing', async () => {
  const gate = deferred();
  const { tenon, start, requests } = await newUserWithModel(() => gate.promise);
  const first = start(['-p', 'FIRST', '--session', 's']);
  await eventually(() => expect(requests).toHaveLength(1));

  const second = await tenon('-p', 'SECOND', '--session', 's');
  expect(second).toMatchObject({ code: 1, stdout: '' });
  expect(second.stderr).toContain(`is in use by process ${first.child.pid}`);
  expect(await tenon('threads', 'delete', 's')).toMatchObject({ code: 1 });

  gate.resolve({ text: 'ANSWER' });
  expect(await first.done).toMatchObject({ code: 0, stdout: 'ANSWER\n' });
  await tenon('-p', 'THIRD', '--session', 's');
  expect(requests[1].text.match(/FIRST|SECOND|ANSWER|THIRD/g)).toEqual([
    'FIRST',
    'ANSWER',
    'THIRD',
  ]);
});

test('a damaged database is named, and left as it is', async () => {
  const { tenon, tenonHome } = await newUserWithModel(ok);
  writeFiles(tenonHome, { 'threads.db': 'Not a database. '.repeat(100) });
  const { code, stderr } = await tenon('-p', 'Go');
  expect(code).toBe(1);
  expect(stderr).toContain(join(tenonHome, 'threads.db'));
  expect(readFileSync(join(tenonHome, 'threads.db'), 'utf8')).toBe('Not a database. '.repeat(100));
});

describe('after kill -9 during the second of three calls', () => {
  const commands = ['echo 1 >> log', 'echo 2 >> log; touch ready; sleep 600', 'echo 3 >> log'];
  const calls = commands.map((command, n) => ({
    name: 'run_command',
    id: `c${n}`,
    input: { command },
  }));
  const flags = ['--json', '--session', 's', '--permissions', 'full'];

  async function killed(api, later) {
    const user = await newUserWithModel([{ reasoning: 'Hm', calls }, ...later], { api });
    const { child, done } = user.start([...flags, 'Go']);
    await fileAppears(user.project, 'ready');
    child.kill('SIGKILL');
    await done;
    return { ...user, log: () => readFileSync(join(user.project, 'log'), 'utf8') };
  }

  test.each(APIS)('a new message pairs every call and repeats none, on %s', async (api) => {
    const reused = { calls: [{ name: 'list_directory', id: 'c0' }] };
    const { tenon, requests, log } = await killed(api, [reused, { text: 'Done' }]);
    const { code, stdout } = await tenon(...flags, 'And now?');

    expect([code, log()]).toEqual([0, '1\n2\n']);
    expect(requests.flatMap(({ violations }) => violations)).toEqual([]);
    expect(requests[1].toolResults.map(({ text }) => text).slice(1)).toEqual([
      expect.stringContaining('outcome is unknown'),
      expect.stringContaining('did not run'),
    ]);
    expect(jsonLines(stdout).filter(({ type }) => type === 'run.finished')).toHaveLength(1);
    const stored = jsonLines((await tenon('threads', 'export', 's')).stdout);
    const ends = stored.filter(({ type }) => type === 'run.finished');
    expect(ends.map(({ status }) => status)).toEqual(['stopped', 'completed']);
  });

  test('no message resumes the same run, which goes on with the third', async () => {
    const { tenon, log } = await killed('anthropic', [{ text: 'Done' }]);
    expect(await tenon(...flags)).toMatchObject({ code: 0 });
    expect(log()).toBe('1\n2\n3\n');
    const stored = jsonLines((await tenon('threads', 'export', 's')).stdout);
    expect(new Set(stored.map(({ runId }) => runId)).size).toBe(1);
    expect((await tenon(...flags)).stderr).toContain('last run completed');
  });
});

test.each(APIS)(
  'requests to %s extend one another across turns, modes and processes',
  async (api) => {
    const read = { reasoning: 'Hm', ...call('read_file', { path: 'AGENTS.md' }) };
    const script = [read, ok(), read, ok(), ok()];
    const user = await newUserWithModel(script, { api, files: { 'AGENTS.md': 'RULE-ONE' } });
    await user.tenon('-p', 'Plan it', '--session', 's', '--agent', 'plan');
    writeFileSync(join(user.project, 'AGENTS.md'), 'RULE-TWO');
    await user.tenon('-p', 'Do it', '--session', 's');
    await user.tenon('-p', 'Why?', '--session', 's', '--agent', 'ask');

    // Cache markers move forward with each request, and are no part of the cached prefix.
    const plain = (value) =>
      JSON.stringify(value, (key, it) => (key === 'cache_control' ? undefined : it));
    const prefixes = user.requests.map(({ system, body }) => {
      return plain([system, body.tools, body.messages ?? body.input ?? body.contents]).slice(0, -2);
    });
    expect(prefixes).toHaveLength(5);
    for (const [n, prefix] of prefixes.slice(0, -1).entries()) {
      expect(prefixes[n + 1].slice(0, prefix.length)).toBe(prefix);
    }
  },
);

test('a resume after a limit keeps the agent, the model and the restrictions', async () => {
  const write = call('write_file', { path: 'made', content: 'x' });
  const { tenon, project, requests } = await newUserWithModel([write, write, write, ok()]);
  const flags = ['--permissions', 'read-only', '--model', 'claude-haiku-5-5', '--max-steps', '1'];
  const first = await tenon('-p', 'Go', ...flags);
  const [, id] = /To go on: tenon --session (\w+)/.exec(first.stderr);

  expect(await tenon('-p', '--continue', '--agent', 'ask')).toMatchObject({ code: 2 });
  expect(await tenon('-p', '--session', id)).toMatchObject({ code: 3 });
  expect(await tenon('-p', '--continue', '--max-steps', '5')).toMatchObject({ stdout: 'OK\n' });
  expect(requests.map(({ body }) => body.model)).toEqual(Array(4).fill('claude-haiku-5-5'));
  expect(existsSync(join(project, 'made'))).toBe(false);
});

test('the user, and later the model, hear that a background job ended with Tenon', async () => {
  const serve = call('run_command', { command: 'sleep 600', background: true });
  const { tenon, requests } = await newUserWithModel([serve, ok(), ok()]);
  const { stderr } = await tenon('-p', 'Serve it', '--permissions', 'full');
  await tenon('-p', '--continue', 'Is it up?');
  expect(stderr).toMatch(/^Job \d+ \(sleep 600\) was stopped/);
  expect(requests[2].text).toContain(stderr.trim());
});

test('a thread moves from provider to provider', async () => {
  const step = {
    reasoning: 'Hm',
    calls: [{ name: 'list_directory', id: `a.b|${'c'.repeat(66)}` }],
  };
  const first = await newUserWithModel([step, ok()], { api: 'openai-compatible' });
  await first.tenon('-p', 'Go', '--session', 's');
  for (const api of APIS) {
    const other = await newUserWithModel([{ ...step, ...call('list_directory') }, ok()], { api });
    const env = { ...other.env, HOME: first.env.HOME };
    expect(await first.start(['-p', 'Again', '--session', 's'], { env }).done).toMatchObject({
      code: 0,
    });
    expect(other.requests.flatMap(({ violations }) => violations)).toEqual([]);
  }
});

test.each(APIS)('a long run on %s is compacted when the server refuses it', async (api) => {
  const names = Array.from({ length: 30 }, (_, n) => `file-${n}.txt`);
  const files = Object.fromEntries(names.map((name) => [name, `${name} line\n`.repeat(120)]));
  const left = [...names];
  const script = ({ text, tools }) => {
    if (text.length > 24_000) return { overflow: true };
    if (tools.length === 0) return { text: 'THE-SUMMARY' };
    return left.length ? { reasoning: 'Hm', ...call('read_file', { path: left.pop() }) } : ok();
  };
  const { tenon, requests } = await newUserWithModel(script, { api, files });

  expect(await tenon('-p', 'THE-TASK')).toMatchObject({ code: 0, stdout: 'OK\n' });
  expect(requests.flatMap(({ violations }) => violations)).toEqual([]);
  expect(requests.at(-1).text).toMatch(/THE-TASK.*THE-SUMMARY/s);
});
