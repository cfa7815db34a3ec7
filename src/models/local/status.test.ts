import { expect, test } from 'vitest';
import { makeFolder } from '../../../test/support/folders.js';
import { RUNTIME_VERSION } from './folders.js';
import { localModelStatus, RUNTIME_DOWNLOAD_BYTES } from './status.js';

const PLATFORM = `${RUNTIME_VERSION}-${process.platform}-${process.arch}`;
const RUNTIME = { [`local/runtime/${PLATFORM}/node_modules/node-llama-cpp/package.json`]: '{}' };
const WEIGHTS = 'local/models/unsloth/Qwen3-4B-Instruct-2507-GGUF/Q4_K_M';
const SIZE = 2_497_281_120;

test.for([
  [{}, { isReady: false, downloadBytes: SIZE + RUNTIME_DOWNLOAD_BYTES }],
  [
    { ...RUNTIME, [`${WEIGHTS}+partial/a`]: '12345' },
    { isReady: false, downloadBytes: SIZE - 5 },
  ],
  [{ [`${WEIGHTS}/a.gguf`]: 'x' }, { isReady: false, downloadBytes: RUNTIME_DOWNLOAD_BYTES }],
  [{ ...RUNTIME, [`${WEIGHTS}/a.gguf`]: 'x' }, { isReady: true }],
])('the default model counts only what is missing (%#)', async ([files, expected]) => {
  const status = await localModelStatus('local', { TENON_HOME: makeFolder(files) });
  expect(status).toEqual({ title: 'Qwen3 4B Instruct', ...expected });
});

test('another model has no size until the hub is asked, and a file is ready if it exists', async () => {
  const HOME = makeFolder({ 'mine.gguf': 'x' });
  const status = (name) => localModelStatus(name, { HOME, TENON_HOME: makeFolder(RUNTIME) });
  expect(await status('local/a/b:q8_0')).toEqual({ title: 'a/b:q8_0', isReady: false });
  expect(await status('local/~/mine.gguf')).toEqual({ title: 'mine.gguf', isReady: true });
  expect(await status(`local/${HOME}/mine.gguf`)).toMatchObject({ isReady: true });
  expect(await status('local/~/other.gguf')).toEqual({ title: 'other.gguf', isReady: false });
});

test.for(['local/qwen', 'local/../x', 'local/a/b:..', 'local/a/b/c', 'openai/a.gguf'])(
  '%s is refused, with the forms that work',
  async (name) => {
    await expect(localModelStatus(name, {})).rejects.toThrow('local/OWNER/REPO:QUANT');
  },
);
