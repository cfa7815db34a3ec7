// The built command on both sides: a server that has the model, and a laptop that has the files.
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openChat } from './support/chat.js';
import { eventually, fileAppears, jsonLines, newUser } from './support/command.js';
import { writeFiles } from './support/folders.js';
import { fixtureServer } from './support/mcp.js';
import { call } from './support/runs.js';
import { newTeam } from './support/team.js';

const FULL = ['--permissions', 'full'];
const done = { text: 'Done' };
const shell = (command) => call('run_command', { command });
const SLOW = shell('echo ran >> log; until [ -f go ]; do sleep 0.05; done; echo finished');
const read = ({ project }, name) => readFileSync(join(project, name), 'utf8');

test("the laptop's instructions, skills, Markdown agents, MCP servers and sub-agents all work", async () => {
  const files = {
    'AGENTS.md': 'ROOT-RULE',
    'web/AGENTS.md': 'WEB-RULE',
    'web/a.txt': 'FILE-TEXT',
    '.tenon/skills/ship/SKILL.md': '---\ndescription: Ships\n---\nSKILL-RULE',
    '.tenon/agents/lead.md': '---\ndescription: Leads\n---\nLEAD-RULE',
    '.tenon/agents/scout.md': '---\ndescription: Scouts\ntools: [read_file]\n---\nSCOUT-RULE',
    '.mcp.json': JSON.stringify({ mcpServers: { mine: fixtureServer().config } }),
  };
  const script = [
    call('use_skill', { name: 'ship' }),
    call('mine--echo', { word: 'MCP-WORD' }),
    call('delegate', { task: 'Look', agent: 'scout' }),
    call('read_file', { path: 'web/a.txt' }),
    { text: 'CHILD-REPORT' },
    done,
  ];
  const { user, requests } = await newTeam(script, { files });
  const flags = ['--cloud', '-p', '--trust', '--agent', 'lead', '--allow', 'mine--echo'];
  expect(await user.tenon(...flags, 'Go')).toEqual({ code: 0, stdout: 'Done\n', stderr: '' });
  expect(requests[0].text).toMatch(/LEAD-RULE.*ROOT-RULE/s);
  expect(requests[2].toolResults.map(({ text }) => text).join()).toMatch(/SKILL-RULE.*MCP-WORD/s);
  expect(requests[4].text).toMatch(/SCOUT-RULE.*FILE-TEXT.*WEB-RULE/s);
  expect(requests[5].toolResults.at(-1).text).toContain('CHILD-REPORT');
  expect(existsSync(join(user.tenonHome, 'threads.db'))).toBe(false);
});

test("the laptop's checks end the run, its rules hold, and undo tells the thread", async () => {
  const write = (content) => call('write_file', { path: 'a.js', content });
  const script = [
    shell('echo "[$TENON_API_KEY]"'),
    shell('rm -r .git'),
    write('bad'),
    done,
    write('good'),
    done,
    done,
  ];
  const { user, requests } = await newTeam(script);
  writeFiles(user.tenonHome, { 'config.yaml': 'deny: [rm]\nchecks: [grep -q good a.js]\n' });
  const { code, stdout } = await user.tenon('--cloud', '--json', ...FULL, 'Go');
  expect([code, jsonLines(stdout).at(-1).checks.status]).toEqual([0, 'passed']);
  expect(requests[2].toolResults.map(({ text }) => text).join()).toMatch(/^\[\].*rule "rm"/s);
  expect(requests[4].text).toContain('`grep -q good a.js` fails with and without');

  expect((await user.tenon('undo')).stdout).toMatch(/Undid "Go" \(.*\):\n +removed +a\.js/);
  await user.tenon('-p', '--continue', 'And now?');
  expect(requests.at(-1).text).toMatch(/a\.js[^<]*<\/notice>\s*text\s*And now/);
});

test('the interactive agent asks, steers and undoes as it does by itself', async (context) => {
  const { user, url } = await newTeam([SLOW, { text: 'Steered.' }]);
  const chat = await openChat(context, [], { user, args: ['--cloud', '--permissions', 'ask'] });
  const { enter, press, shows, settles } = chat;
  await shows(`at ${new URL(url).host}`);
  await enter('Start');
  await shows('Allow it?');
  press('y', 'Enter');
  await fileAppears(user.project, 'log');
  await enter('NOW');
  await shows('at the next step: NOW');
  writeFileSync(join(user.project, 'go'), '');
  await settles(/› NOW.*Steered\..*% context/s);
  await enter('/undo');
  await shows(/\[ \] go\n/);
  press('Enter');
  await settles(/removed +log/);
  await enter('/context');
  await settles('Tool results');
  await enter('/quit');
  await shows('exit 0');
});

test.for(['SIGKILL', 'SIGTERM'])(
  'a server that gets %s in the middle of a call gets its result after a restart',
  async (signal) => {
    const { user, requests, end, restart } = await newTeam([SLOW, done], {
      flags: ['--drain', '0'],
    });
    const run = user.start(['--cloud', '--json', ...FULL, 'Go']);
    await fileAppears(user.project, 'log');
    expect(await end(signal)).toBe(signal === 'SIGTERM' ? 0 : null);
    writeFileSync(join(user.project, 'go'), '');
    await restart();
    const { code, stdout } = await run.done;
    expect([code, read(user, 'log')]).toEqual([0, 'ran\n']);
    expect(requests[1].toolResults[0].text).toContain('finished');
    const seqs = jsonLines(stdout).flatMap(({ seq }) => seq ?? []);
    expect(seqs).toEqual(seqs.map((_seq, n) => n + 1));
  },
);

test('a client that is killed in the middle of a call frees its slot, and the next does not repeat the call', async () => {
  const { user, requests, get } = await newTeam([SLOW, done], { flags: ['--pause-after', '1'] });
  const run = user.start(['--cloud', '-p', ...FULL, 'Go']);
  await fileAppears(user.project, 'log');
  run.child.kill('SIGKILL');
  await eventually(async () => expect((await get('/threads')).threads[0].status).toBe('paused'));
  expect((await get('/me')).org.activeRuns).toBe(0);
  expect(await user.tenon('--cloud', '-p', ...FULL, '--continue')).toMatchObject({
    code: 0,
    stdout: 'Done\n',
  });
  expect(read(user, 'log')).toBe('ran\n');
  expect(requests[1].toolResults[0].text).toContain('outcome is unknown');
});

test('Ctrl-C stops the run on the server', async () => {
  const { user, get } = await newTeam([SLOW]);
  const run = user.start(['--cloud', '-p', ...FULL, 'Go']);
  await fileAppears(user.project, 'log');
  run.child.kill('SIGINT');
  expect((await run.done).code).toBe(130);
  await eventually(async () => expect((await get('/threads')).threads[0].status).toBe('idle'));
});

test('after login the server is used while it answers, and Tenon says which it is', async () => {
  const { url, token, operator, end } = await newTeam(() => done);
  const user = newUser();
  const login = (input) => user.start(['login', `${url}/`], { input }).done;
  expect(await login('tenon_wrong')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('does not know'),
  });
  expect((await login(`${token}\r\n`)).stderr).toContain('You are ann of acme');
  expect(statSync(join(user.tenonHome, 'logins.json')).mode & 0o077).toBe(0);
  expect(await user.tenon('-p', 'Go')).toMatchObject({
    stdout: 'Done\n',
    stderr: expect.stringContaining(`Using the server at ${url}`),
  });

  await operator.tenon('org', 'set', 'acme', '--max-runs', '0');
  expect(await user.tenon('-p', 'Go')).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('0 active runs (limit 0)'),
  });
  expect((await operator.tenon('org', 'show', 'acme')).stdout).toMatch(
    /ann \(admin\).*ann: 1 requests/s,
  );
  const [id] = (await operator.tenon('token', 'list', '--org', 'acme')).stdout.split(' ');
  await operator.tenon('token', 'revoke', id, '--org', 'acme');
  expect(await user.tenon('-p', 'Go')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('tenon login'),
  });

  await end('SIGTERM');
  user.env = { ...operator.env, HOME: user.env.HOME };
  expect(await user.tenon('-p', 'Go')).toMatchObject({
    stdout: 'Done\n',
    stderr: expect.stringContaining('runs by itself'),
  });
  expect(await user.tenon('-p', '--cloud', 'Go')).toMatchObject({ code: 1, stdout: '' });
  await user.tenon('logout');
  expect(await user.tenon('-p', 'Go')).toMatchObject({ stdout: 'Done\n', stderr: '' });
});

test('a project cannot name a server until it is trusted, and code never runs through one', async () => {
  const { url, token, operator } = await newTeam(() => done);
  const files = {
    '.tenon/config.yaml': `server: ${url}\n`,
    '.tenon/agents/mine/agent.yaml': '',
    '.tenon/agents/mine/src/index.ts': 'export default {};',
  };
  const user = newUser({ files, env: { TENON_API_KEY: token } });
  expect(await user.tenon('-p', 'Go')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Ignoring server'),
  });
  expect(await user.tenon('-p', '--trust', '--agent', 'mine', 'Go')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--standalone'),
  });
  expect(operator.requests).toEqual([]);
});

test('one signal ends a task, even while the server is down', async () => {
  const { user, end } = await newTeam([SLOW, done]);
  const task = user.start(['--cloud', '-p', ...FULL, 'Go']);
  await fileAppears(user.project, 'log');
  await end('SIGKILL');
  task.child.kill('SIGTERM');
  expect(await task.done).toMatchObject({
    code: 130,
    stderr: expect.stringContaining('has not confirmed'),
  });
});

test("broken settings in a project do not hide the threads on the user's server", async () => {
  const { url, token } = await newTeam([{ text: 'Hello' }]);
  const user = newUser({ env: { TENON_API_KEY: token } });
  writeFiles(user.tenonHome, { 'config.yaml': `server: ${url}\n` });
  expect(await user.tenon('-p', 'Far away')).toMatchObject({ code: 0 });
  writeFiles(user.project, { '.tenon/config.yaml': 'modle: x\n' });
  expect((await user.tenon('threads')).stdout).toContain('Far away');
});
