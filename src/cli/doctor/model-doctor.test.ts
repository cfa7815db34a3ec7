import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { makeFolder } from '../../../test/support/folders.js';
import { APIS, environmentFor } from '../../../test/support/model-server.js';
import { anthropic } from '../../../test/support/wire/anthropic.js';
import { serve } from '../../../test/support/wire/connect.js';
import { stderr, stdout } from '../output/terminal.js';
import { modelDoctor } from './model-doctor.js';

const read = (path) => ({ name: 'read_file', input: { path } });
const hasPicture = ({ text }) => text.includes('iVBORw0KGg');
const isSecond = (request) => request.toolResults.length > 0 && !hasPicture(request);

/** A model that does as it is asked, from what the request really holds. */
function capable(request) {
  const results = request.toolResults.map(({ text }) => JSON.stringify(text)).join(' ');
  if (!results) return { reasoning: '89 × 97', calls: [read('b.txt'), read('a.txt')] };
  const usage = { cacheRead: 1_000 };
  const [picture] = /images\/[\w.-]+/.exec(results) ?? [];
  if (request.toolResults.length === 2) return { calls: [read(picture)], usage };
  const colours = hasPicture(request) ? 'yellow, blue, red' : 'no picture';
  return { text: `${/marzipan/.exec(results)}, ${colours}`, usage };
}

/** `change` returns what differs from the capable model's reply. */
async function doctor(api, change = () => ({}), { id, more = [] } = {}) {
  const server = await serve((request) => ({ ...capable(request), ...change(request) }));
  const { model, env } = environmentFor(api, server.url);
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  let output = '';
  vi.spyOn(stdout, 'write').mockImplementation((text) => {
    output += text;
  });
  vi.spyOn(stderr, 'write').mockImplementation(() => {});
  onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
  const root = makeFolder();
  const code = await modelDoctor(
    { root, cwd: root },
    { model: [id ? `${api}/${id}` : model, ...more] },
  );
  const marked = (mark) =>
    [...output.matchAll(new RegExp(`^ {2}[${mark}] (.{10})`, 'gm'))].map(([, it]) => it.trim());
  return {
    code,
    output,
    requests: server.requests,
    passed: marked('✓'),
    failed: marked('✗'),
    unproven: marked('?'),
  };
}

const ALL = ['requests', 'tool call', 'parallel', 'reasoning', 'image', 'cache'];

describe.each(APIS)('on %s', (api) => {
  const known = { id: api === 'openai-compatible' ? 'claude-sonnet-5-6' : undefined };
  const refusing = (when, error) => doctor(api, (it) => when(it) && { status: 400, error }, known);

  test('a working model passes in three requests', async () => {
    const { code, passed, requests, output } = await doctor(api, undefined, known);
    expect(passed, output).toEqual(api === 'ollama' ? ALL.slice(0, -1) : ALL);
    expect(requests.map(({ violations }) => violations)).toEqual([[], [], []]);
    expect(requests[0].tools).toContain('run_command');
    // A word is at least one token, and the highest minimum for caching is 4,096.
    const words = `${requests[0].text} ${JSON.stringify(requests[0].body.tools)}`.match(/[a-z]+/gi);
    expect(words.length > 4_096).toBe(api !== 'ollama');
    expect(code).toBe(0);
  });

  test('a refusal is blamed on what the request was the first to hold', async () => {
    expect((await refusing(() => true, 'Bad schema')).failed).toEqual(['requests']);
    const { failed, output, code } = await refusing(isSecond, 'Bad result');
    expect(output).toMatch(/parallel +failed: the service refused Tenon's request.*Bad result/);
    expect([failed, code]).toEqual([['parallel'], 1]);
  });

  test('refused reasoning fails, even if Tenon gets on without it', async () => {
    let count = 0;
    const once = (request) => isSecond(request) && count++ === 0;
    expect((await refusing(once, 'Invalid signature in thinking block')).failed).toEqual([
      'reasoning',
    ]);
  });

  test('a refused image fails, unless the model is not known to see', async () => {
    const { failed, output } = await refusing(hasPicture, 'Unsupported image');
    expect(failed).toEqual(api === 'ollama' ? [] : ['image']);
    expect(output).toContain('Unsupported image');
  });

  test('a model that makes no call fails, and is quoted', async () => {
    const { failed, output } = await doctor(api, () => ({ calls: [], text: 'I cannot' }), known);
    expect(failed).toEqual(['tool call']);
    expect(output).toContain(
      'the request was accepted, but the model made no call. It said "I cannot"',
    );
  });

  test('a cache that misses fails only where the service promises a hit', async () => {
    const { failed, unproven } = await doctor(api, () => ({ usage: {} }), known);
    const isBestEffort = api === 'openai' || api === 'google';
    expect(unproven).toEqual(isBestEffort ? ['cache'] : []);
    expect(failed).toEqual(isBestEffort || api === 'ollama' ? [] : ['cache']);
  });
});

test('a model that only works differently does not fail', async () => {
  const script = [[read('a.txt')], [read('b.txt')], []].map((calls) => ({
    calls,
    text: calls.length > 0 ? undefined : 'marzipan',
    usage: { cacheRead: 900 },
  }));
  const server = { next: () => ({ reasoning: undefined, ...script.shift() }) };
  const { code, unproven } = await doctor('anthropic', server.next);
  expect([code, unproven]).toEqual([0, ['parallel', 'reasoning', 'image']]);
});

test('a picture that never reaches the model fails', async () => {
  const { failed } = await doctor(
    'anthropic',
    (it) => hasPicture(it) && { text: 'marzipan, grey' },
  );
  expect(failed).toEqual(['image']);
});

test('reasoning whose signature a gateway has removed fails', async () => {
  const { frame } = anthropic;
  vi.spyOn(anthropic, 'frame').mockImplementation((it) =>
    it.delta?.type === 'signature_delta' ? '' : frame(it),
  );
  const { failed, output } = await doctor('anthropic');
  expect(failed, output).toEqual(['reasoning']);
});

test('what a model lacks does not apply', async () => {
  const { code, output } = await doctor('openai', () => ({ reasoning: undefined }), {
    id: 'gpt-4.1',
  });
  expect(output).toContain('reasoning  does not apply: the model does not reason');
  expect(output).toMatch(/window 1.05M, .*\n.*\$2 in, \$8 out, \$0.5 cached/);
  expect(output).toMatch(/spent .* tokens in .* \$0\.0\d+, [\d.]+ s/);
  expect(code).toBe(0);
});

test('a wrong key or a long outage is not called a mismatch, and each model of a list is reported', async () => {
  const denied = () => ({ status: 401, error: 'invalid key test-key-0123456789' });
  const { code, output } = await doctor('anthropic', denied, { more: ['gpt-5.5'] });
  expect(output).toMatch(
    /requests +failed: anthropic.*HTTP 401.*gpt-5.5\n.*needs.*OPENAI_API_KEY/s,
  );
  expect(output).not.toMatch(/test-key|refused Tenon/);
  expect(code).toBe(1);
  const busy = await doctor('anthropic', () => ({ status: 529, headers: { 'retry-after': '90' } }));
  expect([busy.failed, busy.requests.length]).toEqual([['requests'], 1]);
});
