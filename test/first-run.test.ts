// `tenon setup` and `tenon doctor`. The mock server is set as the HTTP proxy, so it receives every
// request, including those to the default ports of local model servers.
import { readFileSync, readlinkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, newUser, newUserWithModel } from './support/command.js';
import { writeFiles } from './support/folders.js';
import { environmentFor, startModelServer } from './support/model-server.js';
import { call } from './support/runs.js';
import { pathWithoutSandbox, requireSandbox } from './support/sandbox.js';
import { onTerminal } from './support/terminal.js';
import { serveClouds } from './support/wire/clouds.js';
import { serve } from './support/wire/connect.js';

async function newcomer(script, routes, env = () => ({})) {
  const server = await startModelServer(script, { routes });
  onTestFinished(() => server.close());
  const user = newUser({ env: { ALL_PROXY: server.url, ...env(server) } });
  const saved = (name) => readFileSync(join(user.tenonHome, name), 'utf8');
  return { user, server, saved };
}

/** On a machine without a sandbox, setup offers to install one first. */
async function declineInstall({ shows, press, screen }) {
  await shows(/needs an install|on your PATH/);
  if (!screen().includes('on your PATH')) press('n');
  await shows('on your PATH');
}

test('with no model, tenon finds a local server, tests it, and goes on to the conversation', async (context) => {
  const routes = { '/v1/models': { data: [{ id: 'embed-me' }, { id: 'small' }, { id: 'coder' }] } };
  const { user, server, saved } = await newcomer(
    [{ text: 'ready' }, { text: 'Hello there.' }],
    routes,
  );
  writeFiles(user.tenonHome, { 'config.yaml': '# Mine\ndeny: [rm] # never\n' });
  const terminal = onTerminal(context, user);
  const { shows, press, enter } = terminal;
  await shows(/subscription .*is not an API key.*LM Studio.*2 models.*llama\.cpp.*A small model/s);
  press('Enter');
  await shows('Which model?');
  press('Down', 'Enter');
  await shows('openai-compatible/coder answered');
  await declineInstall(terminal);
  press('y');
  await shows(/export PATH=.*Give a task/s);
  await enter('Hi');
  await shows('Hello there.');
  expect(server.requests.map(({ body }) => body.model)).toEqual(['coder', 'coder']);
  expect(saved('config.yaml')).toBe('# Mine\ndeny: [rm] # never\nmodel: openai-compatible/coder\n');
  expect(readlinkSync(join(user.env.HOME, '.local/bin/tenon'))).toBe(CLI);
  expect((await user.tenon('doctor')).stdout).toContain('openai-compatible/coder');
});

test('a key is stored only once it works, for its owner alone, and is never shown', async (context) => {
  const script = ({ headers }) =>
    headers['x-api-key'] === 'sk-right' ? { text: 'ready' } : { status: 401, error: 'invalid key' };
  const { user, saved } = await newcomer(script, {}, ({ url }) => ({ ANTHROPIC_BASE_URL: url }));
  const terminal = onTerminal(context, user, 'setup');
  const { shows, press, sent } = terminal;
  const paste = async (key) => {
    await shows(/◆ {2}Where is your model/);
    press('Enter');
    await shows(/◆ {2}Whose key/);
    press('Enter');
    await shows(/◆ {2}Paste the key/);
    press(key, 'Enter');
  };
  await paste('sk-wrong');
  await shows('Nothing was saved');
  expect(() => saved('credentials.json')).toThrow('ENOENT');
  await paste('export ANTHROPIC_API_KEY="sk-right" ');
  await declineInstall(terminal);
  press('n');
  await shows('exit 0');
  expect(sent()).not.toMatch(/sk-(right|wrong)/);
  expect(statSync(join(user.tenonHome, 'credentials.json')).mode & 0o777).toBe(0o600);
  expect(await user.tenon('-p', 'Go')).toMatchObject({ code: 0, stdout: 'ready\n' });
});

test('setup offers named providers, and tests a model in a cloud', async (context) => {
  const cloud = await serveClouds([{ text: 'ready' }]);
  cloud.tokens.add('bedrock-key');
  const env = { AWS_BEARER_TOKEN_BEDROCK: 'bedrock-key', AWS_ENDPOINT_URL: cloud.url };
  const { user, saved } = await newcomer([], {}, () => ({ ...env, ALL_PROXY: cloud.url }));
  const settings = 'providers: { corp: { api: openai, models: { big: {} } } }\n';
  writeFiles(user.tenonHome, { 'config.yaml': settings });
  const { shows, press } = onTerminal(context, user, 'setup');
  await shows(/corp: from your settings, 1 model.*A cloud account/s);
  press('Up', 'Enter');
  await shows('Which cloud?');
  press('Enter');
  await shows("The model's id");
  press('Enter');
  await shows('It is now your default');
  expect(saved('config.yaml')).toContain('model: bedrock/global.anthropic.claude-');
});

test("setup finds a key in the environment and Ollama's models, and can be left", async (context) => {
  const routes = { '/api/tags': { models: [{ name: 'qwen3:8b' }] } };
  const { user } = await newcomer([], routes, () => ({ OPENAI_API_KEY: 'sk-own' }));
  const { shows, press } = onTerminal(context, user, 'setup');
  await shows(/OpenAI: the key in OPENAI_API_KEY.*Ollama: .*1 model/s);
  press('C-c');
  await shows('exit 130');
});

test('leaving the prompt of login says nothing of setup', async (context) => {
  const { user, server } = await newcomer([], {});
  const { shows, press } = onTerminal(context, user, 'login', server.url);
  await shows('Paste your token');
  press('C-c');
  await shows('Nothing was written.');
});

test('without a terminal nothing is asked', async () => {
  const { tenon } = newUser();
  expect(await tenon('setup')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('terminal'),
  });
  expect(await tenon('-i')).toMatchObject({ code: 2, stderr: expect.stringContaining('terminal') });
});

test('doctor shows each setting with its source, and passes when all is well', async () => {
  const files = { '.tenon/config.yaml': 'deny: [npm publish]\nmaxSteps: 9\n' };
  const user = await newUserWithModel([{ text: 'ready' }], { files });
  writeFiles(user.tenonHome, { 'config.yaml': 'deny: [rm]\nmaxSteps: 20\n' });
  const { code, stdout } = await user.tenon('doctor', '--permissions', 'full');
  for (const line of [
    /model +anthropic\/\S+ {2}\(TENON_MODEL\)/,
    /permissions +full {2}\(a flag\)/,
    `rm  (${user.tenonHome}/config.yaml)`,
    `npm publish  (${user.project}/.tenon/config.yaml)`,
    /maxSteps +9 /,
    /checks +detected {2}\(default\)/,
    /✓ model .* answered .* the key is from ANTHROPIC_API_KEY/,
    /✓ layers +none yet/,
    /✓ git +git version/,
  ]) {
    expect(stdout).toMatch(line);
  }
  expect(code).toBe(0);
});

test('doctor accepts a model that cannot turn reasoning off, in one request', async () => {
  const server = await serve(({ body }) =>
    body.reasoning_effort === 'none'
      ? { status: 400, error: 'It is mandatory' }
      : { text: 'ready' },
  );
  const { model, env } = environmentFor('openai-compatible', server.url);
  const { tenon } = await newUserWithModel([], { env: { ...env, TENON_MODEL: model } });
  expect((await tenon('doctor', '--permissions', 'full')).stdout).toMatch(
    /✓ model .*\n.*doctor --model/,
  );
  expect(server.requests).toHaveLength(1);
});

test("doctor shows the size of the sandbox's private homes", async (context) => {
  await requireSandbox(context);
  const fill = call('run_command', { command: 'head -c 4200000 /dev/urandom > ~/big' });
  const { tenon, tenonHome } = await newUserWithModel([fill, { text: 'Done' }, { text: 'ready' }]);
  await tenon('-p', 'Go');
  const { stdout } = await tenon('doctor');
  expect(stdout).toMatch(/✓ layers +5 MB in 1 layer, 5 MB of it for this project/);
  expect(stdout).toContain(`${tenonHome}/cache/layers keeps each for 30 days`);
});

test('doctor gives the fix for each failure, and goes on to the next', async () => {
  const env = { PATH: pathWithoutSandbox() };
  const user = await newUserWithModel(() => ({ status: 401, error: 'invalid key' }), { env });
  user.env.TENON_URL = user.server.url;
  writeFiles(user.tenonHome, { 'config.yaml': 'mcpServers: { db: { command: no-such-program } }' });
  const { code, stdout } = await user.tenon('doctor');
  expect(stdout).toMatch(/✗ model .*Set ANTHROPIC_API_KEY to a valid key/);
  expect(stdout).toMatch(/✗ server .*404.*tenon login/);
  expect(stdout).toMatch(/✗ sandbox .*apt-get install/);
  expect(stdout).toMatch(/✗ mcp +db: .*no-such-program.*\n +Correct its entry/);
  expect(code).toBe(1);

  writeFiles(user.tenonHome, { 'config.yaml': 'modle: x' });
  expect((await user.tenon('doctor')).stdout).toMatch(/✗ settings .*modle.*✓ git/s);
});
