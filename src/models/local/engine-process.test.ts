// The engine's process, with a stand-in for llama.cpp. test/model/local-model.test.ts runs the real one.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, newUser } from '../../../test/support/command.js';
import { makeFolder, writeFiles } from '../../../test/support/folders.js';
import { textOf } from '../../core/messages.js';
import { sendSignal, statusOf } from '../../system/process-tree.js';
import { resolveModel } from '../resolve-model.js';
import { runtimeFolder } from './folders.js';

/** Each character is a token. It repeats what follows `say:`, and `forever` or `hang` never ends. */
const RUNTIME = `
const { writeFileSync, readFileSync } = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const tokenize = (text) => [...text].map((it) => it.codePointAt(0));
const detokenize = (tokens) => tokens.map((it) => String.fromCodePoint(it)).join('');
let prompt = '';
const sequence = {
  async adaptStateToTokens(tokens) { prompt = detokenize(tokens); this.nextTokenIndex = tokens.length; },
  async *evaluate() {
    const text = /say:(.*);/.exec(prompt)[1];
    do for (const token of tokenize(text)) yield await sleep(1, token);
    while (text === 'forever');
    if (text === 'hang') await sleep(600_000);
  },
  async takeCheckpoint() {},
  async loadStateFromFile() {},
};
exports.getLlama = async () => ({
  cpuMathCores: 1,
  async loadModel({ modelPath }) {
    writeFileSync(modelPath + '.pid', String(process.pid));
    console.log('Noise from llama.cpp');
    if (readFileSync(modelPath, 'utf8') === 'junk') throw new Error('bad magic');
    const createContext = async () => ({ contextSize: 30_000, getSequence: () => sequence });
    return { tokenize, detokenize, createContext, tokens: {}, fileInfo: { metadata: {} } };
  },
});`;

const TEMPLATE = `exports.Template = class {
  render = ({ messages }) => messages.map((it) => it.content).join('\\n') + '\\n';
};`;

function setUp({ weights = 'x', limits } = {}) {
  const env = { TENON_HOME: makeFolder({ 'm.gguf': weights }) };
  writeFiles(join(runtimeFolder(env), 'node_modules'), {
    'node-llama-cpp/package.json': '{}',
    'node-llama-cpp/index.js': RUNTIME,
    '@huggingface/jinja/index.js': TEMPLATE,
  });
  const file = join(env.TENON_HOME, 'm.gguf');
  const pid = () => Number(readFileSync(`${file}.pid`, 'utf8'));
  onTestFinished(() => void sendSignal(pid(), 'SIGKILL'));
  const name = `local/${file}`;
  const model = resolveModel(name, { env, contextWindow: 40_000, limits });
  async function ask(text, options) {
    const messages = [{ role: 'user', content: [{ type: 'text', text }] }];
    const { content } = await model.generate(
      { system: '', tools: [], messages, cacheKey: 'k' },
      { signal: new AbortController().signal, onEvent() {}, ...options },
    );
    return textOf(content);
  }
  return { env, name, model, ask, pid };
}

const onText = (listener) => (event) => event.type === 'text.delta' && listener();
const isGone = (pid) => (process.platform === 'linux' ? !statusOf(pid) : !sendSignal(pid, 0));

test('replies that are asked for at once come whole, and the window is the one granted', async () => {
  const { ask, model } = setUp();
  expect(await Promise.all([ask('say:one;'), ask('say:twö;')])).toEqual(['one', 'twö']);
  expect(await model.contextWindow()).toBe(30_000);
});

test('a stopped reply makes way for the next, in the same process', async () => {
  const { ask, pid } = setUp();
  await ask('say:first;');
  const before = pid();
  const controller = new AbortController();
  const onEvent = onText(() => controller.abort(new Error('Enough')));
  const endless = ask('say:forever;', { signal: controller.signal, onEvent });
  await expect(endless).rejects.toThrow('Enough');
  expect([await ask('say:next;'), pid()]).toEqual(['next', before]);
});

test('a prompt beyond the window is an overflow, however long it is', async () => {
  const { ask } = setUp();
  await expect(ask('x'.repeat(5_000_000))).rejects.toMatchObject({ code: 'context-overflow' });
});

test('a killed engine fails its reply with advice, and the next reply starts another', async () => {
  const { ask, pid } = setUp();
  const onEvent = onText(() => sendSignal(pid(), 'SIGKILL'));
  await expect(ask('say:forever;', { onEvent })).rejects.toThrow('lack of memory');
  expect(await ask('say:again;')).toBe('again');
});

test('an engine that stalls is replaced', async () => {
  const { ask } = setUp({ limits: { betweenTokensMs: 1000, retryDelayMs: 1 } });
  await expect(ask('say:hang;')).rejects.toThrow('sent nothing');
  expect(await ask('say:again;')).toBe('again');
});

test('a file that cannot be loaded is named, and its engine ends', async () => {
  const { ask, pid } = setUp({ weights: 'junk' });
  await expect(ask('say:a;')).rejects.toThrow(/cannot load .*m\.gguf.*bad magic/);
  await eventually(() => expect(isGone(pid())).toBe(true));
});

test('the command prints only the reply, exits by itself, and takes the engine with it', async () => {
  const { env, name, pid } = setUp();
  const args = ['-p', 'say:Hello;', '--model', name, '--context-window', '30000'];
  expect(await newUser({ env }).tenon(...args)).toMatchObject({ code: 0, stdout: 'Hello\n' });
  await eventually(() => expect(isGone(pid())).toBe(true));
});
