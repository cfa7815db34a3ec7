import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import {
  CLI,
  eventually,
  fileAppears,
  jsonLines,
  launch,
  newUser,
  newUserWithModel,
} from './support/command.js';
import { makeFolder } from './support/folders.js';
import { environmentFor, startModelServer } from './support/model-server.js';
import { call, deferred, never } from './support/runs.js';
import { requireSandbox } from './support/sandbox.js';

const read = { text: 'Let me look.', ...call('read_file', { path: 'a.txt' }) };
const files = { 'a.txt': 'alpha\n' };

describe('output', () => {
  test('-p prints the answer and nothing else', async () => {
    const { tenon } = await newUserWithModel([read, { text: 'It says alpha.' }], { files });
    expect(await tenon('-p', 'Read it')).toEqual({
      code: 0,
      stdout: 'It says alpha.\n',
      stderr: '',
    });
  });

  test('without -p, progress, tokens and cost go to stderr', async () => {
    const usage = { input: 10_000, cacheRead: 8000, output: 100 };
    const script = [read, { text: 'It says alpha.' }].map((reply) => ({ ...reply, usage }));
    const { tenon } = await newUserWithModel(script, { files });
    const { stdout, stderr } = await tenon('Read', 'it');
    expect(stdout).toBe('It says alpha.\n');
    expect(stderr).toMatch(/^Let me look\.\n· read_file a\.txt {2}1 line\n/);
    expect(stderr).toMatch(
      /20\.0k tokens in \(80% cached\), 200 out, \$0\.0\d+ · thread \w{16}\n$/,
    );
  });

  test('--json prints one event on each line, and the last is run.finished', async () => {
    const { tenon } = await newUserWithModel([read, { text: 'It says alpha.' }], { files });
    const events = jsonLines((await tenon('-p', '--json', 'Read it')).stdout);
    for (const event of events) {
      expect(Object.keys(event)).toEqual(
        expect.arrayContaining(['type', 'threadId', 'runId', 'path']),
      );
    }
    expect(events.filter(({ type }) => type === 'run.finished')).toEqual([events.at(-1)]);
    expect(events.at(-1)).toMatchObject({
      status: 'completed',
      text: 'It says alpha.',
      usage: { inputTokens: expect.any(Number) },
      checks: { status: 'not-run' },
    });
  });

  test("a model's control sequences never reach the terminal", async () => {
    const text = 'A\x1b]52;c;eA==\x07B\x9b2J';
    const { tenon } = await newUserWithModel([{ text, ...call(text, { path: text }) }, { text }]);
    const run = await tenon('--session', 's', 'Go');
    const shown = await tenon('threads', 'show', 's');
    expect(run.stdout).toBe('A\\u001b]52;c;eA==\\u0007B\\u009b2J\n');
    expect(run.stderr + shown.stdout).not.toMatch(/(?!\n)\p{Cc}/u);
  });
});

describe('piped input', () => {
  test('is added to the task, or is the task', async () => {
    const { start, requests } = await newUserWithModel(() => ({ text: 'OK' }));
    await start(['-p', 'Explain'], { input: 'a stack trace\n' }).done;
    await start(['-p'], { input: 'the whole task\n' }).done;
    expect(requests[0].text).toContain('Explain\n\na stack trace');
    expect(requests[1].text).toContain('the whole task');
  });

  test('that never comes does not hang the run', async () => {
    const { start } = await newUserWithModel([{ text: 'OK' }]);
    expect(await start(['-p', 'Go'], { input: null }).done).toMatchObject({ code: 0 });
  });

  test('that comes too late is reported', async () => {
    const gate = deferred();
    const { start, requests } = await newUserWithModel(() => gate.promise);
    const { child, output, done } = start(['-p', 'Go'], { input: null });
    await eventually(() => expect(requests).toHaveLength(1));
    child.stdin.end('late');
    await eventually(() => expect(output.stderr).toContain('was not used'));
    gate.resolve({ text: 'OK' });
    expect(await done).toMatchObject({ code: 0 });
  });

  test.each([
    ['is binary', Buffer.from([1, 0, 2])],
    ['is over 4000000 characters', 'x'.repeat(5e6)],
  ])('that %s is refused', async (problem, input) => {
    const { start, requests } = await newUserWithModel([]);
    const { code, stderr } = await start(['-p', 'Go'], { input }).done;
    expect([code, requests]).toEqual([2, []]);
    expect(stderr).toContain(problem);
  });
});

describe('a run that does not complete', () => {
  test('because the key is refused exits 1, with the error on stderr and in the JSON', async () => {
    const { tenon } = await newUserWithModel(() => ({ status: 401, error: 'invalid x-api-key' }));
    const text = await tenon('-p', 'Go');
    const json = await tenon('-p', '--json', 'Go');

    expect([text.code, text.stdout, json.code]).toEqual([1, '', 1]);
    expect(text.stderr).toMatch(/invalid x-api-key.*ANTHROPIC_API_KEY/s);
    expect(json.stderr).toBe(text.stderr);
    const error = { code: 'model', message: text.stderr.trim() };
    expect(jsonLines(json.stdout).at(-1)).toMatchObject({ status: 'error', text: '', error });
  });

  test('because every reply is cut off never passes part of one off as the answer', async () => {
    const cut = { text: 'Half an ans', end: 'early' };
    const { tenon } = await newUserWithModel([cut, { status: 400, error: 'Gone' }]);
    expect(await tenon('-p', 'Go')).toMatchObject({ code: 1, stdout: '' });
  });

  test('because the model is unreachable says where, and keeps the task', async () => {
    const gone = await startModelServer([]);
    await gone.close();
    const { start, tenon, env, requests } = await newUserWithModel([{ text: 'OK' }]);
    const unreachable = { ...env, ...environmentFor('anthropic', gone.url).env };
    const { code, stderr } = await start(['-p', 'THE-TASK'], { env: unreachable }).done;

    expect(code).toBe(1);
    expect(stderr).toContain(gone.url);
    await tenon('-p', '--continue', 'Try again');
    expect(requests[0].text).toMatch(/THE-TASK.*Try again/s);
  });

  test.each([
    ['--max-steps', '2', 'limit of steps (2)'],
    ['--max-cost', '0.0001', 'budget of $0.0001'],
  ])('because of %s exits 3', async (flag, value, message) => {
    let n = 0;
    const { tenon } = await newUserWithModel(() => call('search', { pattern: `p${n++}` }));
    const { code, stdout, stderr } = await tenon('-p', 'Go', flag, value);
    expect([code, stdout]).toEqual([3, '']);
    expect(stderr).toContain(message);
  });

  test.each(['SIGINT', 'SIGTERM', 'SIGHUP'])('because of %s exits 130', async (signal) => {
    const command = 'echo partial; echo $$ > pid.new; mv pid.new pid; exec sleep 600';
    const { start, project } = await newUserWithModel([call('run_command', { command })]);
    const { child, done } = start(['--json', 'Go', '--permissions', 'full']);
    await fileAppears(project, 'pid');
    child.kill(signal);
    const { code, stdout } = await done;

    expect(code).toBe(130);
    const [result, finished] = jsonLines(stdout)
      .filter(({ seq }) => seq)
      .slice(-2);
    expect(result.result.content[0].text).toContain('partial');
    expect(finished).toMatchObject({ type: 'run.finished', status: 'stopped' });
    const pid = Number(readFileSync(join(project, 'pid')));
    await eventually(() => expect(() => process.kill(pid, 0)).toThrow('ESRCH'));
  });

  test('because its reader has gone stops', async () => {
    const { start } = await newUserWithModel(never);
    const { child, done } = start(['--json', 'Go']);
    child.stdout.destroy();
    expect(await done).toMatchObject({ code: 130 });
  });
});

describe('with nobody to ask', () => {
  const touch = [call('run_command', { command: 'touch made' }), { text: 'Done' }];

  test('a command is denied, and both the model and the user learn the flag', async () => {
    const { tenon, project, requests } = await newUserWithModel(touch);
    const { stderr } = await tenon('-p', 'Go', '--permissions', 'ask');
    expect(existsSync(join(project, 'made'))).toBe(false);
    expect(requests[1].toolResults[0].text).toContain('--allow');
    expect(stderr).toMatch(/Run a command: touch made.*--allow "touch/s);
  });

  test.each([
    ['--allow', 'touch'],
    ['--permissions', 'full'],
  ])('%s %s lets it run', async (...flags) => {
    const { tenon, project } = await newUserWithModel(touch);
    await tenon('-p', 'Go', '--permissions', 'ask', ...flags);
    expect(existsSync(join(project, 'made'))).toBe(true);
  });

  test('another folder is out of reach, until --add-dir opens it to tools and commands', async (context) => {
    await requireSandbox(context);
    const other = makeFolder({ 'a.txt': 'FROM-OTHER\n' });
    const script = [
      call('read_file', { path: join(other, 'a.txt') }),
      call('run_command', { command: `cp ${other}/a.txt ${other}/copy.txt` }),
      { text: 'Done' },
    ];
    const { tenon, requests } = await newUserWithModel([...script, ...script]);
    expect((await tenon('-p', 'Go')).stderr).toContain(`--add-dir ${other}`);
    expect(requests[1].toolResults[0].text).toContain(`--add-dir ${other}`);
    expect(requests[2].text).not.toContain('FROM-OTHER');
    expect(readdirSync(other)).toEqual(['a.txt']);

    const added = await tenon('-p', 'Go', '--add-dir', join('..', basename(other)));
    expect(added).toEqual({ code: 0, stdout: 'Done\n', stderr: '' });
    expect(requests[4].toolResults[0].text).toContain('FROM-OTHER');
    expect(readFileSync(join(other, 'copy.txt'), 'utf8')).toBe('FROM-OTHER\n');
  });

  test('a command sees no provider key', async () => {
    const script = [call('run_command', { command: 'env' }), { text: 'Done' }];
    const { tenon, env, requests } = await newUserWithModel(script, { env: { MINE: 'kept' } });
    await tenon('-p', 'Go', '--permissions', 'full');
    expect(requests[1].toolResults[0].text).toContain('MINE=kept');
    expect(requests[1].text).not.toContain(env.ANTHROPIC_API_KEY);
  });
});

describe('bad usage exits 2 with the cause and no stack', () => {
  test.each([
    [['--modle', 'x', 'Go'], 'Did you mean --model?'],
    [['--max-steps', 'ten', 'Go'], 'a whole number above 0'],
    [['--max-cost', '-1', 'Go'], 'dollars above 0'],
    [['--permissions', 'all', 'Go'], 'read-only, ask, workspace, full'],
    [['--agent', 'boss', 'Go'], 'agent, ask, plan'],
    [['--cwd', 'nowhere', 'Go'], 'there is none at'],
    [['--add-dir', 'nowhere', 'Go'], 'There is no folder at'],
    [['--session', 'a', '--continue', 'Go'], 'cannot be used with'],
    [['--model', 'antropic/x', 'Go'], 'anthropic'],
    [['--model', 'openai/gpt-5.5', 'Go'], 'OPENAI_API_KEY'],
    [['Go'], 'ANTHROPIC_API_KEY'],
    [['revert'], 'no command "revert"'],
    [['--session', '--json', 'Go'], 'before the next flag'],
    [['--allow', 'Bash(npm test:*)', 'Go'], 'npm test'],
    [['-p', ' '], 'Give Tenon a task'],
    [[], 'Give Tenon a task'],
    [['threads', 'show', 'nothing'], 'There is no thread "nothing"'],
  ])('%j', async (args, message) => {
    const { code, stdout, stderr } = await newUser().tenon(...args);
    expect([code, stdout]).toEqual([2, '']);
    expect(stderr).toContain(message);
    expect(stderr).not.toMatch(/^\s+at /m);
  });
});

test('--cwd names the project, wherever Tenon is started', async () => {
  const write = call('write_file', { path: 'new.txt', content: 'x' });
  const { project, env } = await newUserWithModel([write, { text: 'Done' }]);
  const command = [process.execPath, CLI, '-p', 'Go', '--cwd', project];
  await launch(command, { cwd: makeFolder(), env }).done;
  expect(readFileSync(join(project, 'new.txt'), 'utf8')).toBe('x');
});

test('the code that a long run saves is accepted by the next start', async () => {
  const slow = () => sleep(500, { text: 'Done' });
  const { tenon, tenonHome } = await newUserWithModel([slow, { text: 'Done' }]);
  const saved = () => {
    const folder = join(tenonHome, 'cache/code');
    return readdirSync(folder).map((name) => statSync(join(folder, name)).ino);
  };
  expect((await tenon('-p', 'Go')).stderr).not.toMatch(/flag/);
  const first = saved();
  await tenon('-p', 'Go');
  expect([first.length, saved()]).toEqual([1, first]);
});
