import { chmodSync, chownSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { makeFolder } from '../../../../test/support/folders.js';
import { startLoopbackServer } from '../../../../test/support/sandboxed.js';
import { IS_ROOT } from './bubblewrap.js';
import { assertProtectable, outsideSockets } from './protections.js';

// Making a real file system of this kind takes root. Here, a folder named `blind` is one.
vi.mock('node:fs', async (original) => {
  const fs = await original();
  const fold = (path) => path.replace(/\/blind\/.*/, (rest) => rest.toLowerCase());
  return { ...fs, lstatSync: (path, options) => fs.lstatSync(fold(path), options) };
});

const checking =
  (root, kind = 'readOnly') =>
  () =>
    assertProtectable({
      writable: [root],
      readOnly: [],
      hidden: [],
      [kind]: [join(root, '.tenon')],
    });

describe.runIf(process.platform === 'linux')('on Linux', () => {
  test.each(['readOnly', 'hidden'])('no sandbox is built where case would undo %s', (kind) => {
    const root = join(makeFolder({ 'blind/.tenon/config.yaml': '' }), 'blind');
    expect(checking(root, kind)).toThrow(/\.tenon is on a file system that ignores case.*Move it/);
  });

  test('a second file with the name in capitals is no such sign', () => {
    expect(checking(makeFolder({ '.tenon/config.yaml': '', '.TENON': '' }))).not.toThrow();
  });

  test.runIf(IS_ROOT)(
    "root gets no sandbox for another user's project, unless all can write",
    () => {
      const root = makeFolder();
      chownSync(root, 65534, 65534);
      expect(checking(root)).toThrow(/belongs to another user.*Run Tenon as that user/);
      chmodSync(root, 0o777);
      expect(checking(root)).not.toThrow();
    },
  );

  test('a socket is found by its real path, even with a space in it', async () => {
    const [folder, link] = [makeFolder(), join(makeFolder(), 'link')];
    symlinkSync(folder, link);
    await startLoopbackServer(join(link, 'a b'));
    expect(outsideSockets([])).toContain(join(folder, 'a b'));
  });
});
