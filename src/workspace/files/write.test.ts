import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { makeFolder } from '../../../test/support/folders.js';
import { saveFile } from './write.js';

function existing() {
  const folder = makeFolder({ file: 'old text' });
  return { folder, path: join(folder, 'file') };
}

test('keeps the mode and the owner', async () => {
  const { path } = existing();
  if (process.getuid() === 0) fs.chownSync(path, 1234, 5678);
  fs.chmodSync(path, 0o4751);
  const { mode, uid, gid } = fs.statSync(path);
  await saveFile(path, Buffer.from('new'));
  expect(fs.statSync(path)).toMatchObject({ mode, uid, gid, size: 3 });
});

test('never touches the old content, so that a kill cannot leave half of each', async () => {
  const { folder, path } = existing();
  const reader = fs.openSync(path);
  onTestFinished(() => fs.closeSync(reader));
  await saveFile(path, Buffer.from('new'));
  expect(fs.readFileSync(reader, 'utf8')).toBe('old text');
  expect(fs.readdirSync(folder)).toEqual(['file']);
});

test.each(['new', 'new and longer text', ''])('keeps hard links, given %j', async (content) => {
  const { folder, path } = existing();
  fs.linkSync(path, join(folder, 'twin'));
  await saveFile(path, Buffer.from(content));
  expect(fs.readFileSync(join(folder, 'twin'), 'utf8')).toBe(content);
});

test('writes a file in a folder that is read-only', async () => {
  const { folder, path } = existing();
  fs.chmodSync(folder, 0o555);
  onTestFinished(() => fs.chmodSync(folder, 0o755));
  await saveFile(path, Buffer.from('new'));
  expect(fs.readFileSync(path, 'utf8')).toBe('new');
});

test('does not replace a read-only file, even for root', async () => {
  const { path } = existing();
  fs.chmodSync(path, 0o444);
  await expect(saveFile(path, Buffer.from('new'))).rejects.toThrow(/file is read-only/);
  expect(fs.readFileSync(path, 'utf8')).toBe('old text');
});
