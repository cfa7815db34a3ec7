import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeFolder } from '../../../test/support/folders.js';
import { findPythons } from './find-python.js';

const installed = (prefix) => ({
  [`${prefix}/bin/python3`]: '',
  [`${prefix}/lib/python3.12/os.py`]: '',
});

test.each([
  ['.pyenv/versions', '.pyenv/shims'],
  ['.asdf/installs/python', '.asdf/shims'],
  ['.local/share/uv/python', '.local/bin'],
])('finds the newest version in %s', (store, onPath) => {
  const home = makeFolder({
    [`${onPath}/python3`]: 'a shim',
    [`${store}/tools/bin/python3`]: 'a virtual environment',
    ...installed(`${store}/3.9.1`),
    ...installed(`${store}/3.12.0`),
  });
  const prefix = join(home, store, '3.12.0');
  expect(findPythons(join(home, onPath), home)).toEqual([
    { program: join(prefix, 'bin/python3'), libraries: [join(prefix, 'lib')] },
  ]);
});

test('does not take any file that a link named python3 leads to', () => {
  const home = makeFolder({ ...installed('.'), '.ssh/key': '' });
  const bin = makeFolder();
  symlinkSync(join(home, '.ssh/key'), join(bin, 'python3'));
  expect(findPythons(bin, home)).toEqual([]);
});
