// MCP servers and scaffolds, through the built command.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a description that must stay text
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openProject, projectSettings } from '../src/index.js';
import { eventually, jsonLines, newUser, newUserWithModel } from './support/command.js';
import { trackProcesses } from './support/crash-processes.js';
import { writeFiles } from './support/folders.js';
import { fixtureServer } from './support/mcp.js';
import { call } from './support/runs.js';
import { onTerminal } from './support/terminal.js';

const mcpJson = (mcpServers) => ({ '.mcp.json': JSON.stringify({ mcpServers }, null, '\t') });
const statesOf = async ({ tenon }, ...flags) =>
  jsonLines((await tenon('mcp', 'list', '--json', ...flags)).stdout).map(
    ({ name, state }) => `${name} ${state}`,
  );

test("a project's servers start only while they are trusted as they are, and the user's always", async () => {
  const [listed, inSettings, own] = [fixtureServer(), fixtureServer(), fixtureServer()];
  const settings = (mcpServers) => JSON.stringify({ mcpServers });
  const files = {
    ...mcpJson({ a: listed.config, bad: { command: 'no-such' } }),
    '.tenon/config.yaml': settings({ b: inSettings.config }),
  };
  const user = newUser({ files });
  writeFiles(user.tenonHome, { 'config.yaml': settings({ own: own.config }) });

  expect(await statesOf(user)).toEqual([
    'own connected',
    'a untrusted',
    'bad untrusted',
    'b untrusted',
  ]);
  expect([...listed.lines(), ...inSettings.lines()]).toEqual([]);
  expect(await statesOf(user, '--trust')).toEqual([
    'own connected',
    'a connected',
    'bad failed',
    'b connected',
  ]);
  expect((await user.tenon('mcp', 'list')).stdout).toMatch(
    /^a: connected, 1 tool\n.*a--echo\nbad: failed: Could not run no-such/ms,
  );
  writeFiles(user.project, mcpJson({ a: { ...listed.config, env: { NODE_OPTIONS: '' } } }));
  expect(await statesOf(user)).toEqual(['own connected', 'b connected', 'a untrusted']);
});

test("the user's server starts outside the project, unless its cwd says so", async () => {
  const calls = ['a', 'b'].map((name) => ({ name: `${name}--echo`, input: { shows: true } }));
  const { tenon, tenonHome, project, requests } = await newUserWithModel([
    { calls },
    { text: 'Done' },
  ]);
  const mcpServers = { a: fixtureServer().config, b: fixtureServer({}, { cwd: '.' }).config };
  writeFiles(tenonHome, { 'config.yaml': JSON.stringify({ mcpServers, allow: ['*--echo'] }) });
  await tenon('-p', 'Go');
  const seen = requests[1].toolResults.map(({ text }) => JSON.parse(text));
  expect(seen.map(({ cwd }) => cwd === project)).toEqual([false, true]);
  expect(seen[0].env.ANTHROPIC_API_KEY).toBeUndefined();
});

test('a broken server in .mcp.json gets its line, and the others load, comments and all', async () => {
  const good = JSON.stringify(fixtureServer().config);
  const text = `\ufeff{ // ours\r\n"mcpServers": {\r\n/* a\r\nb */ "a": ${good},\r\n"b": { "args": [] },\r\n"c": { "comand": "x" },\r\n"d": { "url": "x", "disabled": true },\r\n}}`;
  const user = newUser({ files: { '.mcp.json': text } });
  const { stderr } = await user.tenon('mcp', 'list');
  expect(stderr).toMatch(/line 5: b needs a command or a url.*line 6: .*Did you mean "command"/s);
  expect(await statesOf(user, '--trust')).toEqual(['a connected']);
  writeFiles(user.project, { '.mcp.json': '{\n"mcpServers": {\n"a": {}\n"b": {}}}' });
  expect((await user.tenon('mcp', 'list')).stderr).toMatch(
    /\.mcp\.json, line 4: this is not valid JSON/,
  );
});

test("a project can switch a user's server off, and an agent a tool whose name was mended", async () => {
  const files = {
    ...mcpJson({
      own: { disabled: true },
      db: fixtureServer({ tools: ['rows.get', 'rows.delete'] }).config,
    }),
    '.tenon/agents/a.md': '---\ndisallowedTools: mcp__db__rows.delete\n---',
  };
  const { tenon, tenonHome, requests } = await newUserWithModel([{ text: 'Done' }], { files });
  writeFiles(tenonHome, {
    'config.yaml': JSON.stringify({ mcpServers: { own: fixtureServer().config } }),
  });
  expect(await tenon('-p', 'Go', '--agent', 'a', '--trust')).toMatchObject({ code: 0, stderr: '' });
  expect(JSON.stringify(requests[0].body).match(/\w+--[a-z_]+_/g)).toEqual(['db--rows_get_']);
});

test('a program gets the servers and the rules that the command would', async () => {
  const user = newUser({
    files: { ...mcpJson({ a: fixtureServer().config }), '.tenon/config.yaml': 'deny: [rm]' },
  });
  vi.stubEnv('TENON_HOME', user.tenonHome);
  onTestFinished(() => vi.unstubAllEnvs());
  const warnings = [];
  const read = () =>
    projectSettings({ cwd: user.project, onWarning: (text) => warnings.push(text) });
  expect([(await read()).mcpServers, warnings.length]).toEqual([{}, 1]);
  await user.tenon('--trust');
  const project = openProject(await read());
  onTestFinished(() => project.close());
  expect([(await read()).deny, (await project.serverStates())[0].tools]).toEqual([
    ['rm'],
    ['a--echo'],
  ]);
});

test.each([undefined, 'SIGTERM', 'SIGHUP', 'SIGKILL'])(
  'a stubborn server behind a wrapper ends with Tenon (%s)',
  async (signal) => {
    const { config, lines } = fixtureServer({ isStubborn: true });
    const wrapped = {
      command: 'sh',
      args: ['-c', '"$@"; true', 'sh', config.command, ...config.args],
    };
    const { env, commands } = trackProcesses();
    const script = [call('s--echo', { hangs: signal !== undefined }), { text: 'Done' }];
    const { start } = await newUserWithModel(script, { env, files: mcpJson({ s: wrapped }) });
    const { child, done } = start(['-p', 'Go', '--trust', '--permissions', 'full']);
    await eventually(() => expect(lines()).toContain('call echo'));
    if (signal) child.kill(signal);
    await done;
    await eventually(() => expect(commands()).toEqual([]));
    expect(lines()).toContain('stdin closed');
  },
);

test('both scaffolds work at once, trust only themselves, and overwrite nothing', async () => {
  const script = [call('words--count_words', { text: 'a b' }), { text: 'Two' }];
  const user = await newUserWithModel(script, { files: mcpJson({ a: { command: 'no-such' } }) });
  const tool = ['createtool', '-n', 'Words "x"\n', '-i', 'words', '-d', "It's: `${good}` */"];
  const agent = ['createagent', '-n', 'Big: one', '--quick'];
  for (const args of [tool, agent])
    expect(await user.tenon(...args)).toMatchObject({ code: 0, stderr: '' });

  expect(await user.tenon('-p', 'Go', '--agent', 'big-one', '--allow', 'words--*')).toMatchObject({
    code: 0,
    stdout: 'Two\n',
  });
  expect(user.requests[1].toolResults[0].text).toBe('{"words":2}');
  expect(await statesOf(user)).toEqual(['words connected', 'a untrusted']);

  const source = '.tenon/tools/words/src/index.ts';
  writeFiles(user.project, { [source]: 'mine' });
  expect(await user.tenon('mcp', 'run', '.tenon/tools/words')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not trusted'),
  });
  expect((await user.tenon('createagent', '-n', 'next')).stdout).toContain('It waits');
  expect(await statesOf(user)).toEqual(['words untrusted', 'a untrusted']);
  for (const args of [
    tool,
    agent,
    ['createtool', '-n', 'a', '-i', '../a'],
    ['createagent', '-n', 'ask'],
    ['createagent'],
  ]) {
    expect((await user.tenon(...args)).code).toBe(2);
  }
  expect(readFileSync(join(user.project, source), 'utf8')).toBe('mine');
  expect(readdirSync(join(user.project, '.tenon'))).toEqual(['agents', 'tools']);
});

test('createagent asks on a terminal', async (context) => {
  const user = newUser();
  const { shows, press } = onTerminal(context, user, 'createagent');
  for (const [question, answer] of [
    ['Name', 'Docs'],
    ['What is it for', 'Writes docs'],
    ['Languages', 'go, rust'],
  ]) {
    await shows(question);
    press(answer, 'Enter');
  }
  await shows(/Created \.tenon\/agents\/docs.*exit 0/s);
  expect(readFileSync(join(user.project, '.tenon/agents/docs/agent.yaml'), 'utf8')).toMatch(
    /description: Writes docs.*- go\n +- rust/s,
  );
});
