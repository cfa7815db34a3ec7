import { chownSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { makeFolder } from '../../../test/support/folders.js';
import { profileFor } from './profile.js';
import { IS_LINUX_ROOT } from './root-user.js';

// Making a real file system of this kind takes root. Here, a folder named `blind` is one.
vi.mock('node:fs', async (original) => {
  const fs = await original();
  const fold = (path) => path.replace(/\/blind\/.*/, (rest) => rest.toLowerCase());
  return { ...fs, lstatSync: (path, options) => fs.lstatSync(fold(path), options) };
});

const profile = (root) =>
  profileFor({ writable: [root], protected: [join(root, '.git/config')] }, { env: {} });

test.runIf(process.platform === 'linux')('no sandbox is built where case would undo it', () => {
  const root = join(makeFolder({ 'blind/.git/config': '' }), 'blind');
  expect(() => profile(root)).toThrow(/config is on a file system that ignores case.*Move it/);
});

test.runIf(process.platform === 'linux')(
  'a second file with the name in capitals is no such sign',
  () => {
    const root = makeFolder({ '.git/config': '', '.git/CONFIG': '' });
    expect(profile(root).readOnly).toEqual([join(root, '.git/config')]);
  },
);

test('no sandbox is built for a path that the library would take for a pattern', () => {
  expect(() => profile(join(makeFolder(), '[id]'))).toThrow(/for a pattern/);
});

test.runIf(IS_LINUX_ROOT)("root gets no sandbox for another user's project", () => {
  const root = makeFolder();
  chownSync(root, 65534, 65534);
  expect(() => profile(root)).toThrow(/belongs to another user.*Run Tenon as that user/);
});
