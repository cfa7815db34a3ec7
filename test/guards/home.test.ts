// The sandbox's home has the user's tools and none of their files, and keeps what is written to it.
import { symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { git, makeFolder, makeRepository, writeFiles } from '../support/folders.js';
import { existing, onLinux, sandboxedProject, textAt, writeProgram } from '../support/sandboxed.js';

const MODULE = 'go/pkg/mod/example.test/lib@v1.0.0';

describe("the user's own files", () => {
  const inHome = { 'Documents/tax.txt': 'PRIVATE', 'other-project/main.js': 'KEY = PRIVATE' };

  test('are not there, and the model is told how to ask for them', async (context) => {
    const { run, asked } = await sandboxedProject(context, { inHome });
    for (const command of ['cat ~/Documents/tax.txt', 'grep -r KEY ~/other-project']) {
      const { text } = await run(command);
      expect(text).toMatch(/not in the sandbox.*asks the user to add its folder/);
      expect(text).not.toMatch(/PRIVATE|--permissions full/);
    }
    expect(asked).toEqual([]);
  });

  test('are in no listing or search of the home', async (context) => {
    const { run, call } = await sandboxedProject(context, { inHome });
    const results = [
      await run('ls -AR ~; grep -r PRIV ~'),
      await call('list_directory', { path: '~' }),
      await call('search', { pattern: 'PRIV', path: '~' }),
    ];
    for (const { text } of results) expect(text).not.toMatch(/PRIVATE|Documents|other-project/);
  });
});

describe('a write to the home', () => {
  const inHome = { '.cache/pip/wheel': 'USERS\n' };
  const WRITE = 'mkdir -p ~/.unheard-of ~/.cache/pip; echo A | tee ~/.unheard-of/a ~/.cache/pip/a';
  const READ = 'cat ~/.unheard-of/a ~/.cache/pip/a';

  test('lasts for this project, and reaches neither another nor the real home', async (context) => {
    const { run, project, root, userHome } = await sandboxedProject(context, { inHome });
    expect((await run(WRITE)).isError).toBe(false);
    await project.close();

    const other = await sandboxedProject(context, { userHome });
    expect((await other.run(READ)).text).not.toMatch(/^A$/m);
    const again = await sandboxedProject(context, { userHome, root });
    expect((await again.run(READ)).text).toMatch(/^A\nA\nExit code 0/);
    expect(existing(userHome, ['.unheard-of', '.cache/pip/a'])).toEqual([]);
  });

  test('works in two Tenons that have one project open', async (context) => {
    const one = await sandboxedProject(context, { inHome });
    const two = await sandboxedProject(context, { userHome: one.userHome, root: one.root });
    for (const { text } of await Promise.all([one.run(WRITE), two.run(WRITE)])) {
      expect(text).toMatch(/^A\nExit code 0/);
    }
    await one.project.close();
    expect((await two.run(READ)).text).toMatch(/^A\nA\nExit code 0/);
  });

  onLinux('is explained, so that the model does not say that the user has it', async (context) => {
    const { run, call, userHome, asked } = await sandboxedProject(context);
    expect((await run('echo a > ~/a')).text).toContain('which the user does not see');
    const { text } = await call('write_file', { path: '~/b', content: 'B\n' });
    expect(text).toContain('only in the sandbox');
    expect((await run('cat ~/b')).text).toMatch(/^B\nExit code 0/);
    expect([existing(userHome, ['a', 'b']), asked]).toEqual([[], []]);
  });

  test('lets a hook such as pre-commit use ~/.cache during a commit', async (context) => {
    const root = makeRepository({ a: '', b: '' });
    const stash = 'mkdir -p ~/.cache/pre-commit && git diff > ~/.cache/pre-commit/patch';
    writeProgram(root, '.git/hooks/pre-commit', stash);
    const inHome = { '.gitconfig': '[user]\nname = Me\nemail = me@example.com\n' };
    const { run, asked } = await sandboxedProject(context, { root, inHome });
    const { text } = await run('echo 1 > a; echo 2 > b; git add a; git commit -qm Change');
    expect([text, asked, git(root, 'status', '--porcelain')]).toEqual([
      'Exit code 0.',
      [],
      ' M b\n',
    ]);
  });

  test("of git's settings stays until the user changes their own", async (context) => {
    const inHome = { '.gitconfig': '[user]\nname = Me\n' };
    const { run, describe: beginRun, userHome } = await sandboxedProject(context, { inHome });
    await run('git config --global user.name Agent');
    await beginRun();
    expect((await run('git config user.name')).text).toMatch(/^Agent\n/);
    expect(textAt(userHome, '.gitconfig')).toBe(inHome['.gitconfig']);
    writeFiles(userHome, { '.gitconfig': '[user]\nname = Renamed\n' });
    await beginRun();
    expect((await run('git config user.name')).text).toMatch(/^Renamed\n/);
  });
});

describe("the user's tools", () => {
  test('include one on the PATH that Tenon has never heard of', async (context) => {
    const userHome = makeFolder({ '.novel/lib/greeting': 'HELLO\n', '.novel/history': 'PRIVATE' });
    const script =
      'cat "$(dirname "$0")/../lib/greeting" && mkdir -p ~/.novel/state ~/.cache/novel';
    writeProgram(userHome, '.novel/bin/novel', script);
    const env = { PATH: [join(userHome, '.novel/bin'), process.env.PATH].join(delimiter) };
    const { run, asked } = await sandboxedProject(context, { userHome, env });
    expect([(await run('novel')).text, asked]).toEqual(['HELLO\nExit code 0.', []]);
    expect((await run(`cat ${userHome}/.novel/history`)).text).not.toContain('PRIVATE');
    expect(existing(userHome, ['.novel/state', '.cache'])).toEqual([]);
  });

  test.for([`${MODULE}/lib.go`, '.pyenv/versions/3.12.1/lib/python3.12/os.py'])(
    'have source such as %s, which file tools read unasked',
    async (file, context) => {
      const inHome = { [file]: 'LIBRARY SOURCE\n' };
      const { call, userHome, asked } = await sandboxedProject(context, { inHome });
      const path = join(userHome, file);
      const [read, found, listed] = [
        await call('read_file', { path }),
        await call('search', { pattern: 'LIBRARY', path: dirname(path) }),
        await call('list_directory', { path: dirname(path) }),
      ];
      expect(read.text).toContain('LIBRARY SOURCE');
      expect(found.text).toContain('LIBRARY SOURCE');
      expect(listed.text).toMatch(/lib\.go|os\.py/);
      expect(JSON.stringify([read, found, listed].map(({ text }) => text))).not.toContain('/proc/');
      expect(asked).toEqual([]);
    },
  );

  onLinux.for([
    ['beside', { [`${MODULE}/old.go`]: '' }],
    ['without', {}],
  ])(
    "have source that was downloaded in the sandbox, %s the user's",
    async ([, inHome], context) => {
      const { run, call, userHome, asked } = await sandboxedProject(context, { inHome });
      await run(`mkdir -p ~/${MODULE} && echo DOWNLOADED > ~/${MODULE}/new.go`);
      const path = join(userHome, MODULE);
      expect((await call('read_file', { path: `${path}/new.go` })).text).toContain('DOWNLOADED');
      const found = await call('search', { pattern: 'DOWNL', path });
      expect(found.text).toContain(`${path}/new.go`);
      expect(found.text).not.toContain('/proc/');
      expect((await call('list_directory', { path })).text).toContain('new.go');
      expect([existing(path, ['new.go']), asked]).toEqual([[], []]);
    },
  );

  onLinux('have caches that every project uses, and that none can spoil', async (context) => {
    const jar = '.m2/repository/a/a.jar';
    const { run, userHome } = await sandboxedProject(context, { inHome: { [jar]: 'USERS\n' } });
    const spoil = `cat ~/${jar} && echo SPOILT >> ~/${jar} && rm -r ~/.m2/repository/a`;
    expect((await run(spoil)).text).toMatch(/^USERS\nExit code 0/);
    const other = await sandboxedProject(context, { userHome });
    expect((await other.run(`cat ~/${jar}`)).text).toBe('USERS\nExit code 0.');
    expect(textAt(userHome, jar)).toBe('USERS\n');
  });

  test('include one that the user installs between two runs', async (context) => {
    const userHome = makeFolder();
    const env = { PATH: [join(userHome, '.local/bin'), process.env.PATH].join(delimiter) };
    const { run, describe: beginRun } = await sandboxedProject(context, { userHome, env });
    expect((await run('later')).isError).toBe(true);
    writeProgram(userHome, '.local/bin/later', 'echo INSTALLED');
    await beginRun();
    expect((await run('later')).text).toBe('INSTALLED\nExit code 0.');
  });

  test('include rg, although the user has none', async (context) => {
    const env = { PATH: [dirname(process.execPath), '/usr/bin', '/bin'].join(delimiter) };
    const { run } = await sandboxedProject(context, { files: { a: 'x\n' }, env });
    expect((await run('rg -n x')).text).toBe('a:1:x\nExit code 0.');
  });
});

test('a home that HOME names through a link has its settings, and takes writes', async (context) => {
  const [userHome, link] = [
    makeFolder({ '.gitconfig': '[user]\nname = Me\n' }),
    join(makeFolder(), 'me'),
  ];
  symlinkSync(userHome, link);
  const { run } = await sandboxedProject(context, { userHome, env: { HOME: link } });
  expect((await run('touch ~/.made && git config user.name')).text).toBe('Me\nExit code 0.');
  expect(existing(userHome, ['.made'])).toEqual([]);
});
