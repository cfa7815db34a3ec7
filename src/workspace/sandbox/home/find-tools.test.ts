import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { makeFolder } from '../../../../test/support/folders.js';
import { findTools } from './find-tools.js';

/** Looks in a home with these files. In all that goes in and comes out, `~` is that home. */
function find(
  paths,
  { env = {}, links = {}, contents = {}, writable = ['~/app'], forbidden = [] } = {},
) {
  const empty = ['app/a', ...paths].map((path) => [path, '']);
  const home = makeFolder({ ...Object.fromEntries(empty), ...contents });
  for (const [link, target] of Object.entries(links))
    symlinkSync(join(home, target), join(home, link));
  const replace = (value, from, to) => JSON.parse(JSON.stringify(value).replaceAll(from, to));
  const found = replace(
    findTools({ home, ...replace({ env, writable, forbidden }, '~', home) }),
    home,
    '~',
  );
  const pathsOf = (isCache) =>
    found.tools.flatMap((it) => (it.isCache === isCache ? it.path : [])).sort();
  return { ...found, toolchains: pathsOf(false), caches: pathsOf(true) };
}

test('the usual toolchains and caches are found, and nothing beside them', () => {
  const found = find([
    ...['.cargo/bin/cargo', '.cargo/registry/a', '.cargo/credentials.toml', '.npm/_cacache/a'],
    ...['.npm/_logs/a', '.cache/chromium/a', 'Documents/a', 'Library/Caches/pip/a'],
  ]);
  expect(found).toMatchObject({
    folders: ['~'],
    toolchains: ['~/.cargo/bin'],
    caches: ['~/.cargo/registry', '~/.npm/_cacache', '~/Library/Caches/pip'],
  });
});

test('a variable moves a place, and a folder outside the home becomes private too', () => {
  const cargo = makeFolder({ 'registry/a': '', 'config.toml': '[net]\n', 'credentials.toml': '' });
  const env = { CARGO_HOME: cargo, XDG_CACHE_HOME: '~/caches' };
  const { folders, caches, files } = find(['caches/pip/a', 'caches/browser/a'], { env });
  expect([folders, caches]).toEqual([
    ['~', cargo],
    [join(cargo, 'registry'), '~/caches/pip'],
  ]);
  expect(files[join(cargo, 'config.toml')]).toBe('[net]\n');
});

describe('a folder on the PATH', () => {
  test.each([
    [
      'of a checkout brings nothing else',
      ['x/lib/a', 'x/notes/a', 'x/.git/a', 'x/release'],
      ['~/x/bin'],
    ],
    ['of an unknown tool brings its libraries', ['x/lib/a', 'x/notes/a'], ['~/x/bin', '~/x/lib']],
    ['of a JDK brings all of it', ['x/lib/a', 'x/release'], ['~/x']],
    ['of a virtual environment brings all of it', ['x/lib/a', 'x/pyvenv.cfg'], ['~/x']],
  ])('%s', (_name, beside, toolchains) => {
    expect(find(['x/bin/a', ...beside], { env: { PATH: '~/x/bin' } }).toolchains).toEqual(
      toolchains,
    );
  });

  test('in the home or in .local brings none of their data', () => {
    const env = { PATH: '~/bin:~/.local/bin' };
    const { toolchains } = find(['bin/a', 'share/a', '.local/bin/a', '.local/share/diary/a'], {
      env,
    });
    expect(toolchains).toEqual(['~/.local/bin', '~/bin']);
  });

  test('brings the installation that a link leads to, but of a script only the file', () => {
    const paths = ['bin/a', 'venv/bin/tool', 'venv/lib/a', 'venv/pyvenv.cfg', 'Documents/script'];
    const links = {
      'bin/tool': 'venv/bin/tool',
      'bin/script': 'Documents/script',
      'bin/x': 'gone',
    };
    expect(find(paths, { env: { PATH: '~/bin' }, links })).toMatchObject({
      toolchains: ['~/bin', '~/venv'],
      readOnly: ['~/Documents/script', '~/venv/bin/tool'],
    });
  });

  test("is left out if it is the home, above it, relative, missing, the system's or the project's", () => {
    const PATH = '~:~/..:/:.::bin:~/missing:/usr/bin:~/app/bin';
    expect(find(['app/bin/a'], { env: { PATH } })).toMatchObject({ tools: [], readOnly: [] });
  });

  test("is left out if it is the project's link to a private folder", () => {
    const options = { env: { PATH: '~/app/bin' }, links: { 'app/bin': 'Documents' } };
    expect(find(['Documents/a'], options).tools).toEqual([]);
  });
});

test('nothing forbidden is shown, whatever names it', () => {
  const found = find(['.ssh/id', 'bin/a'], {
    env: { PATH: '~/.ssh:~/bin', JAVA_HOME: '~/.ssh', SSL_CERT_FILE: '~/.ssh/id' },
    links: { '.nvm': '.ssh', 'bin/id': '.ssh/id' },
    contents: { '.gitconfig': '[include]\npath = .ssh/id\n' },
    forbidden: ['~/.ssh'],
  });
  expect(found).toMatchObject({ toolchains: ['~/bin'], readOnly: [] });
  expect(Object.keys(found.files)).not.toContain('~/.ssh/id');
});

test("a tool's login is hidden, and a program with such a name is not", () => {
  const paths = ['.x/x', '.x/credentials.json', '.x/auth.json', 'bin/git-credential-x'];
  const { hidden } = find(paths, { env: { PATH: '~/.x:~/bin' } });
  expect(hidden.sort()).toEqual(['~/.x/auth.json', '~/.x/credentials.json']);
});

test('a home that can be changed has no private copy', () => {
  expect(find(['.nvm/a'], { writable: ['~'] })).toMatchObject({ folders: [], tools: [] });
});

describe("pnpm's store", () => {
  test('is the one that pnpm uses outside, named in the settings of old and new versions', () => {
    const env = { PNPM_HOME: '~/pnpm', XDG_CONFIG_HOME: '~/.config' };
    const contents = { '.config/pnpm/rc': 'fund=false' };
    const { pnpmStore, files, caches } = find(['pnpm/store/a'], { env, contents });
    expect([pnpmStore, caches]).toEqual(['~/pnpm/store', ['~/pnpm/store']]);
    expect(files['~/.config/pnpm/rc']).toBe('fund=false\nstore-dir=~/pnpm/store\n');
    expect(files['~/.config/pnpm/config.yaml']).toContain('storeDir: "~/pnpm/store"');
  });

  test('is left to the user if they have named one', () => {
    const { files, caches } = find(['store/a'], { contents: { '.npmrc': 'store-dir=~/store\n' } });
    expect([Object.keys(files), caches]).toEqual([['~/.npmrc'], ['~/store']]);
  });
});

test("a version manager's default version is shown, also in an unusual place", () => {
  const paths = ['tools/pyenv/shims/python', 'tools/pyenv/version'];
  const found = find(paths, { env: { PATH: '~/tools/pyenv/shims' } });
  expect(found.readOnly).toContain('~/tools/pyenv/version');
});
