// What happens before a model runs. test/model/local-model.test.ts runs a real one.
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fileAppears } from '../../../test/support/command.js';
import { makeFolder } from '../../../test/support/folders.js';
import { startHub } from '../../../test/support/hub.js';
import { resolveModel } from '../resolve-model.js';

const REQUEST = { system: '', tools: [], messages: [], cacheKey: 'k' };

function ask(name, env, signal = new AbortController().signal) {
  return resolveModel(name, { env }).generate(REQUEST, { signal, onEvent() {} });
}

/** A user with a model's file, whose `npm` is this script. */
function userWithNpm(script) {
  const HOME = makeFolder({ 'm.gguf': 'x', npm: `#!/bin/sh\n${script}` });
  chmodSync(join(HOME, 'npm'), 0o755);
  const env = { HOME, TENON_HOME: HOME, PATH: `${HOME}:${process.env.PATH}` };
  return { HOME, env, installed: () => readdirSync(join(HOME, 'local/runtime')) };
}

test('it needs no key, has a window before it has weights, and is never picked unasked', async () => {
  const env = { TENON_HOME: makeFolder() };
  const model = resolveModel('local', { env });
  expect([model.id, await model.contextWindow()]).toEqual(['local', 16_384]);
  expect(await resolveModel('local/a/b', { env, contextWindow: 9000 }).contextWindow()).toBe(9000);
  expect(readdirSync(env.TENON_HOME)).toEqual([]);
  expect(() => resolveModel(undefined, { env })).toThrow('No model is set up');
  expect(() => resolveModel('locl', { env })).toThrow('Did you mean "local"?');
});

test('a wrong path or repository is reported before anything is installed', async () => {
  const hub = await startHub({}, { token: 'other' });
  const env = { TENON_HOME: makeFolder(), HF_ENDPOINT: hub.url };
  await expect(ask('local/none.gguf', env)).rejects.toMatchObject({ code: 'usage' });
  await expect(ask('local/a/b', env)).rejects.toThrow(/^local\/a\/b is not ready.*Check the name/);
  await expect(ask('local', { ...env, HF_ENDPOINT: 'hub' })).rejects.toThrow('must be a URL');
  expect(readdirSync(env.TENON_HOME)).toEqual([]);
});

test('npm runs no scripts and sees no key, and its failure leaves nothing behind', async () => {
  const { HOME, env, installed } = userWithNpm(
    '{ echo "$@"; env; } > ~/seen; mkdir node_modules; echo no registry >&2; exit 1',
  );
  const keys = { OPENAI_API_KEY: 'SECRET', HF_TOKEN: 'SECRET' };
  await expect(ask('local/~/m.gguf', { ...env, ...keys })).rejects.toThrow(/npm.*no registry/s);
  const seen = readFileSync(join(HOME, 'seen'), 'utf8');
  expect(seen).toContain('--ignore-scripts');
  expect(seen).toContain(`PWD=${HOME}/local/runtime/`);
  expect(seen).not.toContain('SECRET');
  expect(installed()).toEqual([]);
});

test('an abort ends the install with its own reason', async () => {
  const { HOME, env, installed } = userWithNpm('touch ~/started; sleep 600');
  const controller = new AbortController();
  const reply = ask('local/~/m.gguf', env, controller.signal);
  await fileAppears(HOME, 'started');
  controller.abort(new Error('Enough'));
  await expect(reply).rejects.toBe(controller.signal.reason);
  expect(installed()).toEqual([]);
});

test('a runtime that does not start says how to install it again', async () => {
  const { env } = userWithNpm(
    'mkdir -p node_modules/node-llama-cpp; echo {} > node_modules/node-llama-cpp/package.json',
  );
  await expect(ask('local/~/m.gguf', env)).rejects.toThrow(/did not start.*delete .*runtime/);
});
