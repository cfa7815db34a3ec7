import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { png } from '../../../test/support/images.js';
import { projectWith } from '../../../test/support/local-project.js';

const read = (content, input = {}, path = 'file') =>
  projectWith({ [path]: content }).call('read_file', { path, ...input });
const lines = (count) => Array.from({ length: count }, (_, i) => `line ${i + 1}\n`).join('');

test('numbers lines without a tab, and hides the BOM and carriage returns', async () => {
  const result = await read('\ufeffone\r\n\ttwo\r\n\nfour');
  expect(result.text).toBe('1|one\n2|\ttwo\n3|\n4|four');
  expect(result.display).toEqual({ summary: '4 lines' });
});

test('reads a range, and says how to continue', async () => {
  expect((await read(lines(9), { offset: 3, limit: '2' })).text).toBe(
    '3|line 3\n4|line 4\n[Lines 3-4 of 9 lines. Continue with offset 5.]',
  );
  expect((await read(lines(9), { offset: 9, limit: 1 })).text).toBe('9|line 9');
  expect(await read(lines(9), { offset: 10 })).toMatchObject({
    isError: true,
    text: 'offset 10 is past the end of file (9 lines).',
  });
});

test('caps the lines, the length of a line and the bytes', async () => {
  expect((await read(lines(3000), { limit: 5000 })).text).toMatch(/offset 2001\.\]$/);
  expect((await read(`${'€'.repeat(9000)}\nnext`)).text).toMatch(
    /^1\|€{666}… \[line cut; it has 27001 bytes\]\n2\|next$/,
  );
  expect((await read(`${'x'.repeat(1023)}\n`.repeat(500))).text).toMatch(/offset 51\.\]$/);
});

test('reads any part of a file too large to load, and will not edit it', async () => {
  const project = projectWith({ log: `${`${'x'.repeat(99)}\n`.repeat(180_000)}the end\n` });
  const start = await project.call('read_file', { path: 'log', limit: 1 });
  expect(start.text).toMatch(/Lines 1-1 of 17\.17 MB\. Continue with offset 2/);
  const end = await project.call('read_file', { path: 'log', offset: 180_001 });
  expect(end.text).toBe('180001|the end');
  const edit = await project.call('edit_file', { path: 'log', old_text: 'end', new_text: '' });
  expect(edit.text).toMatch(/over the limit of 16 MB/);
});

test('says when a file is empty or not UTF-8', async () => {
  expect((await read('')).text).toBe('[The file is empty.]');
  expect((await read(Buffer.from('caf\xe9', 'latin1'))).text).toMatch(/^1\|caf\ufffd\n.*not UTF-8/);
});

test('names what it cannot read, and never waits on it', async () => {
  const project = projectWith(
    { 'src/a': '', blob: Buffer.of(1, 0, 2), wide: Buffer.from('\ufeff日本', 'utf16le') },
    { permissions: 'full' },
  );
  execFileSync('mkfifo', [join(project.cwd, 'pipe')]);
  const problems = {
    src: 'is a folder',
    blob: 'is a binary file (3 bytes)',
    wide: 'is saved as UTF-16',
    pipe: 'is a named pipe',
    '/dev/zero': 'is a device',
  };
  for (const [path, problem] of Object.entries(problems)) {
    const text = expect.stringContaining(`${path} ${problem}`);
    expect(await project.call('read_file', { path })).toMatchObject({ isError: true, text });
  }
});

test.each([
  ['src/parsr.ts', 'Did you mean src/parser.ts?'],
  ['src/parser.py', 'Did you mean src/parser.ts?'],
  ['srcs/parser.ts', 'Did you mean src/parser.ts?'],
  ['lib/other.ts', 'Find the right path with list_directory.'],
])('suggests a near name for the missing %s', async (path, advice) => {
  const result = await projectWith({ 'src/parser.ts': '' }).call('read_file', { path });
  expect(result.text).toBe(`${path} does not exist. ${advice}`);
});

describe('images', () => {
  const gif = Buffer.from('R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7', 'base64');
  // Only the markers: start, a frame of 1x1, a scan, end.
  const jpeg = Buffer.from('ffd8ffc0000b080001000101011100ffda0008010100003f0000ffd9', 'hex');
  const webp = Buffer.from('UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==', 'base64');

  test.each([
    ['png', png(3, 2)],
    ['jpeg', jpeg],
    ['gif', gif],
    ['webp', webp],
  ])('shows a %s by its content, whatever its name', async (type, bytes) => {
    const { content } = await read(bytes, {}, 'photo.jpg');
    const data = bytes.toString('base64');
    expect(content[1]).toEqual({ type: 'image', mediaType: `image/${type}`, data });
  });

  test.each([
    ['fake', 'just text', /^1\|just text$/],
    ['empty', '', /is empty/],
    ['a JPEG without its end', jpeg.subarray(0, -2), /damaged or incomplete JPEG/],
    ['cut short', png(20, 20).subarray(0, 45), /damaged or incomplete PNG/],
  ])('keeps an image that is %s out of the history', async (_, bytes, message) => {
    const { content } = await read(bytes, {}, 'x.png');
    expect(content).toEqual([{ type: 'text', text: expect.stringMatching(message) }]);
  });
});
