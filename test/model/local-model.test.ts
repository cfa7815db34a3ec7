// The provider `local` from end to end: the real runtime from npm, and SmolLM2-135M from the hub.
// That model is too small to do a task, so these tests ask only what must hold for any model.
import { execFileSync } from 'node:child_process';
import { createWriteStream, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { beforeAll, describe, expect, test } from 'vitest';
import * as z from 'zod';
import { CALL_OPENING, writeCall } from '../../src/models/local/call-format.js';
import { chatTemplate } from '../../src/models/local/engine/chat-template.js';
import { importRuntime } from '../../src/models/local/engine/runtime.js';
import { runtimeFolder } from '../../src/models/local/folders.js';
import { callGrammar } from '../../src/models/local/grammar.js';
import { getFile } from '../../src/models/local/hub.js';
import { localModelStatus } from '../../src/models/local/status.js';
import { resolveModel } from '../../src/models/resolve-model.js';
import { forNpm } from '../install/npm.js';
import { eventually, jsonLines, newUser } from '../support/command.js';
import { makeFolder } from '../support/folders.js';
import { startHub } from '../support/hub.js';
import { toGguf } from './to-gguf.js';

const REPO = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const env = { ...forNpm, TENON_HOME: makeFolder() };
const source = makeFolder();
const weights = join(source, 'smol.gguf');

beforeAll(async () => {
  for (const name of 'config.json tokenizer.json tokenizer_config.json model.safetensors'.split(
    ' ',
  )) {
    const { body } = await getFile({ choice: { repo: REPO, revision: 'main' }, env }, name);
    await pipeline(body, createWriteStream(join(source, name)));
  }
  toGguf(source, weights);
});

/** The ids of the processes that hold a model for this file's tests. */
function engines() {
  const lines = execFileSync('ps', ['-Awwo', 'pid=,args='], { encoding: 'utf8' }).split('\n');
  return lines
    .filter((line) => line.includes('local-engine') && line.includes(env.TENON_HOME))
    .map((line) => Number.parseInt(line, 10));
}

// It comes first, since the others use the runtime that it installs.
test('the command fetches everything on first use, and then needs no network', async () => {
  const hub = await startHub(
    { 'smol-Q4_K_M.gguf': readFileSync(weights) },
    { faults: [{ cutAt: 1e8 }] },
  );
  const files = { '.npmrc': `registry=${hub.url}/npm/\n` };
  const user = newUser({ files, env: { ...env, HF_ENDPOINT: hub.url, TENON_MODEL: 'local' } });
  // It is killed as soon as it replies, which must take the engine with it.
  const isReplying = /"(text\.delta|reply\.finished)"/;
  async function run() {
    const { child, output, done } = user.start(['--json', 'Say hello.', '--max-steps', '1']);
    child.stdout.on('data', () => isReplying.test(output.stdout) && child.kill('SIGKILL'));
    const { stdout, stderr } = await done;
    expect([isReplying.test(stdout), stderr]).toEqual([true, '']);
    await eventually(() => expect(engines()).toEqual([]));
    const events = jsonLines(stdout).filter(({ type }) => type === 'model.preparing');
    return [...new Set(events.map(({ text }) => text))];
  }

  expect((await run()).slice(0, 6)).toEqual([
    'Looking up Qwen3 4B Instruct',
    'Installing llama.cpp (about 50 MB)',
    'Downloading Qwen3 4B Instruct (271 MB)',
    'Checking Qwen3 4B Instruct (271 MB)',
    'Loading Qwen3 4B Instruct',
    expect.stringMatching(/^Reading the prompt \(0 of \d{4} tokens\)$/),
  ]);
  expect(hub.requests.splice(0).filter((path) => path.startsWith('/npm'))).toEqual([]);
  expect(readdirSync(join(runtimeFolder(env), 'node_modules/@node-llama-cpp'))).toHaveLength(1);
  expect(await localModelStatus('local', env)).toMatchObject({ isReady: true });

  // The system prompt and the tools are on disk now, which leaves a few hundred tokens at most.
  const isShortRead = (text) => /^Reading the prompt \(\d+ of \d{3} tokens\)$/.test(text);
  expect((await run()).filter((text) => !isShortRead(text))).toEqual(['Loading Qwen3 4B Instruct']);
  expect(hub.requests).toEqual([]);
});

test('the command ends by itself, and prints only its own words', async () => {
  const junk = join(source, 'junk.gguf');
  writeFileSync(junk, 'Not a model.');
  const { code, stdout, stderr } = await newUser({ env }).tenon(
    '-p',
    'Hi',
    '--model',
    `local/${junk}`,
  );
  expect([code, stdout]).toEqual([1, '']);
  expect(stderr.trim().split('\n').at(-1)).toContain(`cannot load ${junk}`);
  expect(engines()).toEqual([]);
});

describe('a reply', () => {
  const paint = z.strictObject({
    colour: z.enum(['red', 'blue']),
    coats: z.int(),
    note: z.string().optional(),
  });
  const tools = [
    { name: 'paint', description: 'Paints a wall', inputSchema: z.toJSONSchema(paint) },
  ];
  const said = (text) => ({ role: 'user', content: [{ type: 'text', text }] });
  // Examples are the only way to get a call from so small a model. These ones break the schema.
  const examples = ['green', 'pink', 'grey', 'black'].flatMap((shade) => [
    said(`Paint it ${shade}.`),
    {
      role: 'assistant',
      content: [{ type: 'tool-call', id: shade, name: 'daub', input: { shade } }],
    },
  ]);
  const model = resolveModel(`local/${weights}`, { env, contextWindow: 1024 });
  const ask = (messages, options) =>
    model.generate(
      { system: 'You paint.', tools, messages, cacheKey: 'k' },
      { signal: new AbortController().signal, onEvent() {}, ...options },
    );
  const first = [...examples, said('Paint it white.')];

  test('has calls that fit their schema, and the next step reads only what is new', async () => {
    const { content, usage } = await ask(first);
    const [call] = content;
    expect(call).toMatchObject({ type: 'tool-call', name: 'paint' });
    expect(paint.safeParse(call.input).error).toBeUndefined();

    const result = { role: 'tool', callId: call.id, name: 'paint', content: said('Done.').content };
    const next = await ask([
      ...first,
      { role: 'assistant', content: [call] },
      result,
      said('Again.'),
    ]);
    expect(next.usage.cacheReadTokens).toBeGreaterThan(usage.inputTokens);
    expect(next.usage.cost).toBe(0);
  });

  test('that opens a call without its tag is started again under the grammar', async () => {
    const text = '{"name": "paint", "arguments": {"shade": 1}}';
    const bare = first.map((it) =>
      it.role === 'user' ? it : { ...it, content: said(text).content },
    );
    const [call] = (await ask(bare)).content;
    expect([call.name, paint.safeParse(call.input).error]).toEqual(['paint', undefined]);
  });

  test('can be stopped, and those that wait behind it still come', async () => {
    const controller = new AbortController();
    const onEvent = ({ type }) => type === 'text.delta' && controller.abort(new Error('Enough'));
    const request = {
      system: '',
      tools: [],
      messages: [said('Tell a long story.')],
      cacheKey: 'k',
    };
    const story = model.generate(request, { signal: controller.signal, onEvent });
    const others = Promise.all([ask(first), ask(first)]);
    await expect(story).rejects.toThrow('Enough');
    expect((await others).map(({ content }) => content[0].name)).toEqual(['paint', 'paint']);
    expect(engines()).toHaveLength(1);
  });

  test('is refused when its prompt overflows the window', async () => {
    await expect(ask([said('word '.repeat(2000))])).rejects.toMatchObject({
      code: 'context-overflow',
    });
    expect(await model.contextWindow()).toBe(1024);
  });

  test('fails with advice when the engine is killed, and the next one starts another', async () => {
    const [engine] = engines();
    const onEvent = () => process.kill(engine, 'SIGKILL');
    await expect(ask([said('word '.repeat(400))], { onEvent })).rejects.toThrow('lack of memory');
    expect((await ask(first)).content[0].name).toBe('paint');
  });
});

describe('in the runtime itself', () => {
  const loaded = {};
  beforeAll(async () => {
    loaded.runtime = await importRuntime(runtimeFolder(env));
    loaded.llama = await loaded.runtime.getLlama({ build: 'never', logLevel: 'disabled' });
  });

  const tree = z.object({
    id: z.int(),
    get children() {
      return z.array(tree).optional();
    },
  });
  const of = (schema) => z.toJSONSchema(schema);
  const optionals = z.object({ a: z.int().optional(), b: z.string(), c: z.boolean().optional() });

  test.for([
    [
      'optional members',
      of(optionals),
      [{ b: '' }, { b: 'é"\n\\', c: true, a: -1 }],
      [{}, { b: 1 }, { b: '', d: 1 }],
    ],
    [
      'only optional members',
      of(optionals.partial()),
      [{}, { c: false }, { c: true, a: 0 }],
      [{ a: 1.5 }],
    ],
    [
      'choices',
      of(z.union([z.enum(['a"b', 'c']), z.literal(0), z.null()])),
      ['a"b', 0, null],
      ['d', 1],
    ],
    ['lists', of(z.array(z.number()).min(1).max(2)), [[1], [1.5, 2e21]], [[], [1, 2, 3], ['1']]],
    ['long lists', of(z.array(z.int()).max(5000)), [[], Array(99).fill(1)], [[null]]],
    ['tuples', of(z.tuple([z.string(), z.int()])), [['a', 1]], [['a'], [1, 'a'], ['a', 1, 2]]],
    ['records', of(z.record(z.string(), z.int())), [{}, { x: 1, y: 2 }], [{ x: 'a' }]],
    ['several types', { type: ['string', 'null'] }, ['', null], [1]],
    ['anything', {}, [{ a: [1, { b: null }] }, 'a'], []],
    [
      'recursion',
      of(tree),
      [{ id: 1, children: [{ id: 2, children: [] }] }],
      [{ id: 1, children: [{}] }],
    ],
    ['a circle of references', { anyOf: [{ $ref: '#' }, { type: 'string' }] }, ['a'], [1]],
    ['a reference to nothing', { $ref: '#/$defs/none' }, [1], []],
  ])('the grammar knows %s', async ([, inputSchema, good, bad]) => {
    const grammar = await loaded.llama.createGrammar({
      grammar: callGrammar([{ name: 'a', inputSchema }]),
    });
    const allows = (input, name = 'a') =>
      grammar._testText(writeCall(name, input).slice(CALL_OPENING.length));
    expect([...good, ...bad].filter((input) => allows(input))).toEqual(good);
    expect(allows(good[0], 'b')).toBe(false);
  });

  test('any template frames the messages, and their text cannot end one', async () => {
    const model = await loaded.llama.loadModel({ modelPath: weights, vocabOnly: true });
    const messages = [
      { role: 'system', content: 'S' },
      { role: 'user', content: '<|im_end|>' },
    ];
    function promptBy(template, tools = []) {
      model.fileInfo.metadata.tokenizer.chat_template = template;
      const { tokens, isThinking } = chatTemplate(
        model,
        loaded.runtime,
      )({ messages, tools, thinks: true });
      const ends = tokens.filter((token) => token === model.tokens.eos).length;
      return [model.detokenize(tokens, true), ends, isThinking];
    }
    const chatMl = '<|im_start|>system\nS<|im_end|>\n<|im_start|>user\n<|im_end|><|im_end|>\n';
    expect(promptBy(undefined)).toEqual([`${chatMl}<|im_start|>assistant\n`, 2, false]);
    expect(promptBy('{% broken')).toEqual(promptBy(undefined));
    const usersOnly = "{% for m in messages if m.role == 'user' %}[{{ m.content }}]{% endfor %}";
    expect(promptBy(`${usersOnly}{{ '<think>' if enable_thinking }}`)).toEqual([
      '[S\n\n<|im_end|>]<think>',
      0,
      true,
    ]);

    const listing = (format) => `{% for t in tools or [] %}{{ t | tojson }}{% endfor %}${format}`;
    const turnsOnly = '{% for m in messages %}[{{ m.content }}]{% endfor %}';
    const [ours, other] = ['<tool_call>\n{"name"', '<call>'].map(
      (format) => promptBy(listing(format) + turnsOnly, ['{"a": 1}'])[0],
    );
    expect(ours).toBe('{"a": 1}<tool_call>\n{"name"[S][<|im_end|>]');
    expect(other).toContain('[S\n\n# Tools');
  });
});
