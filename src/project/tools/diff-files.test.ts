import { expect, test } from 'vitest';
import { projectWith } from '../../../test/support/local-project.js';

const diff = (a, b) => projectWith({ a, b }).call('diff_files', { a: 'a', b: 'b' });

test('shows a unified diff', async () => {
  expect(await diff('x\n--y\n', 'x\n++z\n')).toMatchObject({
    text: '--- a\n+++ b\n@@ -1,2 +1,2 @@\n x\n---y\n+++z\n',
    display: { summary: '+1 -1' },
  });
});

test('tells identical files from those that only look it', async () => {
  expect((await diff('x\n', 'x\n')).text).toBe('The files are identical.');
  expect((await diff('x\n', 'x\r\n')).text).toMatch(/differ only in line endings/);
  expect((await diff('x\n', 'x\0')).text).toMatch(/^b is a binary file/);
});

test('caps the diff of large files that share nothing', async () => {
  const { text, display } = await diff('a\n'.repeat(30_000), 'b\n'.repeat(30_000));
  expect(display.summary).toBe('+30000 -30000');
  expect(text.length).toBeLessThan(41_000);
});
