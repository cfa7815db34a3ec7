import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { get } from 'node:http';
import { basename, dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { makeFolder } from '../../../test/support/folders.js';
import { listen, startHub } from '../../../test/support/hub.js';
import { parseChoice } from './choice.js';
import { downloadWeights } from './download.js';
import { findWeights } from './folders.js';
import { findGgufFiles } from './gguf-files.js';
import { progressTo } from './progress.js';

const WEIGHTS = randomBytes(300_000);
const ONE = { 'tiny-Q4_K_M.gguf': WEIGHTS };

async function setUp(files, options, variables) {
  const hub = await startHub(files, options);
  const env = { TENON_HOME: makeFolder(), HF_ENDPOINT: `${hub.url}/`, ...variables };
  const events = [];
  async function download(name = 'local/a/b', signal = new AbortController().signal) {
    const choice = parseChoice(name, env);
    const progress = progressTo({ signal, onEvent: (event) => events.push(event) });
    return downloadWeights(choice, await findGgufFiles({ choice, env, signal }), env, progress);
  }
  const stored = () => findWeights(parseChoice('local/a/b', env), env);
  const ranges = () => hub.downloads.map(({ range }) => range);
  return { hub, env, events, download, stored, ranges };
}

const isWhole = (path) => readFileSync(path).equals(WEIGHTS);

test('a download states its size, and reports from nothing to everything', async () => {
  const { download, events, stored } = await setUp(ONE);
  const path = await download();
  expect([isWhole(path), await stored()]).toEqual([true, path]);
  const reports = events.filter(({ text }) => text === 'Downloading a/b (1 MB)');
  expect(reports[0].bytes).toEqual({ done: 0, total: 300_000 });
  expect(reports.at(-1).bytes).toEqual({ done: 300_000, total: 300_000 });
  expect(readdirSync(dirname(dirname(path)))).toEqual(['default']);
});

test('the default model is fetched at a fixed revision', async () => {
  const { download, hub } = await setUp(ONE);
  await download('local');
  expect(hub.requests).toEqual([
    expect.stringMatching(/^\/api\/models\/unsloth\/Qwen3-4B[\w-]+\/tree\/[0-9a-f]{40}$/),
    expect.stringMatching(/\/resolve\/[0-9a-f]{40}\/tiny-Q4_K_M\.gguf$/),
  ]);
});

test('a cut connection or a busy server is tried again from where it stopped', async () => {
  const faults = [{ cutAt: 1000 }, { status: 503 }, { cutAt: 2000 }];
  const { download, ranges } = await setUp(ONE, { faults });
  expect(isWhole(await download())).toBe(true);
  expect(ranges().at(-1)).toBe('bytes=2000-');
});

test('a server that knows no ranges starts the file again', async () => {
  const { download } = await setUp(ONE, { faults: [{ cutAt: 1000 }, { ignoresRange: true }] });
  expect(isWhole(await download())).toBe(true);
});

test('a download that gets nowhere fails, and the next run resumes it', async () => {
  const faults = [{ cutAt: 1000 }, ...Array(4).fill({ status: 500 })];
  const { download, ranges, stored } = await setUp(ONE, { faults });
  await expect(download()).rejects.toThrow(/HTTP 500.*Run again to resume/);
  expect(await stored()).toBeUndefined();
  expect(isWhole(await download())).toBe(true);
  expect(ranges().at(-1)).toBe('bytes=1000-');
});

test('an abort ends a download that hangs, and keeps what had arrived', async () => {
  const { download, ranges, env } = await setUp(ONE, { faults: [{ hangAt: 5000 }] });
  const controller = new AbortController();
  const first = download('local/a/b', controller.signal);
  const partial = `${env.TENON_HOME}/local/models/a/b/default+partial`;
  await expect
    .poll(() => readFileSync(`${partial}/${readdirSync(partial)[0]}`).length, { timeout: 60_000 })
    .toBe(5000);
  controller.abort(new Error('Enough'));
  await expect(first).rejects.toThrow('Enough');
  expect(isWhole(await download())).toBe(true);
  expect(ranges()).toEqual([undefined, 'bytes=5000-']);
});

test.for([
  [randomBytes(300_000), /wrong SHA-256/],
  [randomBytes(400_000), /sent more/],
])('other bytes than were listed are never used (%#)', async ([body, message]) => {
  const { download, stored } = await setUp(ONE, { faults: [{ body }] });
  await expect(download()).rejects.toThrow(message);
  expect(await stored()).toBeUndefined();
  expect(isWhole(await download())).toBe(true);
});

test('what arrived of an older version is not continued with a newer one', async () => {
  const faults = [{ cutAt: 1000 }, { status: 404 }];
  const old = await setUp({ 'tiny-Q4_K_M.gguf': randomBytes(300_000) }, { faults });
  await expect(old.download()).rejects.toThrow('HTTP 404');
  const { download, ranges } = await setUp(ONE, {}, { TENON_HOME: old.env.TENON_HOME });
  const path = await download();
  expect([isWhole(path), ranges()]).toEqual([true, [undefined]]);
  expect(readdirSync(dirname(path))).toEqual(['tiny-Q4_K_M.gguf']);
});

test('two runs at once share one download', async () => {
  const { download, hub } = await setUp(ONE);
  const [first, second] = await Promise.all([download(), download()]);
  expect([first, hub.downloads.length]).toEqual([second, 1]);
});

test('a model too large for the disk is refused before it is fetched', async () => {
  const { env, hub } = await setUp(ONE);
  const files = [{ path: 'huge.gguf', size: 2 ** 52, sha256: 'a'.repeat(64) }];
  const progress = progressTo({ signal: new AbortController().signal, onEvent() {} });
  await expect(downloadWeights(parseChoice('local', env), files, env, progress)).rejects.toThrow(
    /GB of disk.*TENON_HOME/,
  );
  expect(hub.requests).toEqual([]);
});

test('HF_TOKEN goes to the hub, and not to the host that it redirects to', async () => {
  const { download, env, hub } = await setUp(ONE, { token: 'hf_test' });
  await expect(download()).rejects.toThrow(/HTTP 401 for a\/b.*set HF_TOKEN/);
  env.HF_TOKEN = 'hf_test';
  expect(isWhole(await download())).toBe(true);
  expect(hub.downloads.map(({ authorization }) => authorization)).toEqual([undefined]);
});

test('the listing and the download go through the proxy in HTTP_PROXY', async () => {
  const paths = [];
  const proxy = await listen((request, response) => {
    paths.push(new URL(request.url).pathname);
    get(request.url, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
  });
  const { download } = await setUp(ONE, {}, { HTTP_PROXY: proxy });
  expect(isWhole(await download())).toBe(true);
  expect(paths).toEqual([
    '/api/models/a/b/tree/main',
    '/a/b/resolve/main/tiny-Q4_K_M.gguf',
    '/tiny-Q4_K_M.gguf',
  ]);
});

describe('among the files of a repository', () => {
  const names = [
    'mmproj-F16.gguf',
    'm-BF16.gguf',
    'm-F16.gguf',
    'm-IQ4_0.gguf',
    'm-UD-Q4_K_M.gguf',
    'm-Q4_K_M.gguf',
    'Q8_0/m-q8_0-00002-of-00002.gguf',
    'Q8_0/m-q8_0-00001-of-00002.gguf',
  ];
  const files = Object.fromEntries(names.map((name) => [name, name]));

  test.for([
    ['', ['m-Q4_K_M.gguf']],
    [':f16', ['m-F16.gguf']],
    [':UD-Q4_K_M', ['m-UD-Q4_K_M.gguf']],
    [':Q8_0', ['m-q8_0-00001-of-00002.gguf', 'm-q8_0-00002-of-00002.gguf']],
  ])('"%s" takes %j', async ([quant, expected]) => {
    const path = await (await setUp(files, { pageSize: 3 })).download(`local/a/b${quant}`);
    expect([basename(path), readdirSync(dirname(path))]).toEqual([expected[0], expected]);
  });

  test('a missing quantisation is answered with those there are', async () => {
    const { download } = await setUp(files);
    await expect(download('local/a/b:Q4_0')).rejects.toThrow('BF16, F16, IQ4_0, Q4_K_M, q8_0.');
  });

  test('there may be no GGUF file at all', async () => {
    const { download } = await setUp({ 'model.safetensors': 'x' });
    await expect(download()).rejects.toThrow('a/b has no GGUF file');
  });
});
