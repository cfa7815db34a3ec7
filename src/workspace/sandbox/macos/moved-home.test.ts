import { execFileSync } from 'node:child_process';
import { readdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { makeFolder, writeFiles } from '../../../../test/support/folders.js';
import { existing, textAt } from '../../../../test/support/sandboxed.js';
import { privateFolderFor } from '../home/private-folders.js';
import { movedPnpmStore, movedVariables, prepareMovedHome } from './moved-home.js';

function newHome() {
  const real = makeFolder({
    '.cargo/bin/cargo': '',
    '.cargo/registry/a': '',
    '.nvm/v22/bin/a': '',
  });
  const at = (path) => join(real, path);
  const toolchains = ['.cargo/bin', '.nvm', '.nvm/v22/bin', 'missing'];
  const home = {
    layer: makeFolder(),
    folders: [real],
    tools: [
      ...toolchains.map((it) => ({ path: at(it), isCache: false })),
      { path: at('.cargo/registry'), isCache: true },
    ],
    files: { [at('.gitconfig')]: '[user]\n', [at('pnpm/rc')]: 'a=1\nstore-dir=/usual\n' },
    pnpmStore: '/usual',
  };
  return { home, real, at, moved: privateFolderFor(home, real) };
}

describe('a moved home', () => {
  test('has links to toolchains and copies of settings, and no cache', () => {
    const { home, at, moved } = newHome();
    prepareMovedHome(home);
    for (const it of ['.cargo/bin', '.nvm']) expect(readlinkSync(join(moved, it))).toBe(at(it));
    expect(textAt(moved, '.gitconfig')).toBe('[user]\n');
    expect(existing(moved, ['.cargo/registry', 'missing'])).toEqual([]);
    expect(textAt(moved, 'pnpm/rc')).toBe(`a=1\nstore-dir="${movedPnpmStore(home)}"\n`);
  });

  test('keeps what commands wrote when it is prepared again', () => {
    const { home, real, moved } = newHome();
    prepareMovedHome(home);
    writeFiles(moved, { '.cargo/registry/b': 'B', '.gitconfig': 'CHANGED' });
    prepareMovedHome(home);
    expect([textAt(moved, '.cargo/registry/b'), textAt(moved, '.gitconfig')]).toEqual([
      'B',
      'CHANGED',
    ]);
    expect(existing(real, ['.nvm/v22/bin/a', '.cargo/registry/b'])).toEqual(['.nvm/v22/bin/a']);
  });

  test('links a toolchain where a command had made a folder', () => {
    const { home, at, moved } = newHome();
    writeFiles(moved, { '.nvm/own': '' });
    prepareMovedHome(home);
    expect(readlinkSync(join(moved, '.nvm'))).toBe(at('.nvm'));
  });

  test('is not prepared through a link that a command left', () => {
    const [{ home, moved }, outside] = [newHome(), makeFolder({ rc: 'KEPT' })];
    prepareMovedHome(home);
    for (const name of ['.cargo', 'pnpm']) {
      rmSync(join(moved, name), { recursive: true });
      symlinkSync(outside, join(moved, name));
    }
    prepareMovedHome(home);
    expect([readdirSync(outside), textAt(outside, 'rc')]).toEqual([['rc'], 'KEPT']);
  });

  test('has nothing written into a real toolchain that holds settings', () => {
    const { home, at } = newHome();
    writeFiles(at('.nvm'), { rc: 'REAL' });
    prepareMovedHome(home);
    prepareMovedHome({ ...home, files: { [at('.nvm/rc')]: 'COPY' } });
    expect(textAt(at('.nvm/rc'))).toBe('REAL');
  });
});

test.each(['', '-d', '-t name', '-d -t name'])('`mktemp %s` uses the temporary folder', (flags) => {
  const [{ home }, temporary] = [newHome(), makeFolder()];
  prepareMovedHome(home);
  const env = movedVariables({ home, writable: [], readOnly: [], temporary }, {});
  const output = execFileSync('sh', ['-c', `command -v mktemp; mktemp ${flags}`], { env });
  const [program, made] = String(output).split('\n');
  expect([program.startsWith(home.layer), dirname(made)]).toEqual([true, temporary]);
});

test("variables lead to the moved home, but for the PATH, lists and the project's paths", () => {
  const { home, real, at, moved } = newHome();
  const layout = { home, writable: [at('app')], readOnly: [at('ca.pem')], temporary: '/own' };
  const unchanged = {
    MANPATH: `${at('man')}:/usr/share/man`,
    VIRTUAL_ENV: at('app/.venv'),
    SSL_CERT_FILE: at('ca.pem'),
    NEIGHBOUR: `${real}-other`,
    LANG: 'C',
  };
  const PATH = at('.cargo/bin');
  const env = {
    ...unchanged,
    PATH,
    HOME: real,
    CARGO_HOME: at('.cargo'),
    TMPDIR: '/var/folders/T',
  };
  expect(movedVariables(layout, env)).toEqual({
    ...unchanged,
    PATH: `${moved}/.tenon-programs:${PATH}`,
    HOME: moved,
    CARGO_HOME: join(moved, '.cargo'),
    TMPDIR: '/own',
  });
});
