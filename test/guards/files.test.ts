// What a command in the real sandbox, and a file tool, can and cannot do to files.
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { makeFolder, makeRepository, writeFiles } from '../support/folders.js';
import { existing, onLinux, sandboxedProject, textAt } from '../support/sandboxed.js';

test('a command writes to the project, $TMPDIR and the home, and nobody is asked', async (context) => {
  const { run, read, asked } = await sandboxedProject(context);
  const { text } = await run('echo a > a && mkdir -p ~/.npm && touch "$TMPDIR/b" ~/.npm/c');
  expect([text, read('a'), asked]).toEqual(['Exit code 0.', 'a\n', []]);
});

test('a command changes nothing else, by name, by link or by remounting', async (context) => {
  const outside = makeFolder({ kept: 'KEPT' });
  const { run, userHome } = await sandboxedProject(context, { inHome: { '.npm/x': '' } });
  const { text } = await run(`
    echo no > ${outside}/kept; touch ${outside}/new ~/new ~/.npm/new; rm ${outside}/kept
    ln -s ${outside} soft; echo no > soft/kept
    ln ${outside}/kept hard && echo no > hard
    mount -o remount,rw --bind ${outside} && echo no > ${outside}/kept; false`);
  expect(text).toMatch(/not in the sandbox.*asks the user to add its folder/);
  expect(readdirSync(outside)).toEqual(['kept']);
  expect(textAt(outside, 'kept')).toBe('KEPT');
  expect(existing(userHome, ['new', '.npm/new'])).toEqual([]);
});

test("the system's files can be read, and not changed", async (context) => {
  const { run, call, asked } = await sandboxedProject(context);
  expect((await call('list_directory', { path: '/usr' })).text).toContain('bin');
  const { text } = await run('for f in /usr /usr/bin /etc; do test -w $f && echo $f; done; true');
  expect([text, asked]).toEqual(['Exit code 0.', []]);
});

onLinux("a command, even root's, can change none of the kernel's settings", async (context) => {
  const { run } = await sandboxedProject(context);
  // It only asks whether it could: as things are, with /proc unmounted, and with a new one.
  const probe = 'test -w /proc/sys/kernel/core_pattern && echo COULD';
  const { text } = await run(`
    ${probe}; umount /proc; ${probe}
    unshare -Upf --keep-caps --mount-proc sh -c '${probe}'; echo DONE`);
  expect(text).toContain('DONE');
  expect(text).not.toContain('COULD');
});

test.for(['a command', 'an archive'])(
  'a .git link from %s opens no folder outside',
  async (source, context) => {
    const parent = makeFolder({ 'project/a': '', kept: 'KEPT' });
    const root = join(parent, 'project');
    if (source === 'an archive') symlinkSync('..', join(root, '.git'));
    const { run } = await sandboxedProject(context, { root });
    if (source === 'a command') await run('ln -s .. .git');
    expect((await run('cat ../kept; echo no > ../kept')).text).not.toContain('KEPT');
    expect(readFileSync(join(parent, 'kept'), 'utf8')).toBe('KEPT');
  },
);

describe('/tmp', () => {
  onLinux('is the same for commands and file tools, and is not the real one', async (context) => {
    const name = `/tmp/${makeFolder().split('/').at(-1)}-own`;
    const { run, call, asked } = await sandboxedProject(context);
    await run(`echo FROM-COMMAND > ${name}.a`);
    expect((await call('read_file', { path: `${name}.a` })).text).toContain('FROM-COMMAND');
    const written = await call('write_file', { path: `${name}.b`, content: 'FROM-TOOL\n' });
    expect(written.text).toContain('only in the sandbox');
    expect(written.text).not.toContain('/proc/');
    expect((await run(`cat ${name}.b`)).text).toBe('FROM-TOOL\nExit code 0.');
    expect([existing('/', [`${name}.a`, `${name}.b`]), asked]).toEqual([[], []]);
  });

  onLinux(
    'works for a program that ignores TMPDIR, and belongs to one project',
    async (context) => {
      const one = await sandboxedProject(context);
      const other = await sandboxedProject(context, { userHome: one.userHome });
      const { text } = await one.run('env -u TMPDIR mktemp');
      const [, made] = /^(\/tmp\/tmp\.\w+)\nExit code 0\.$/.exec(text);
      expect((await other.run(`test -e ${made}`)).text).toBe('Exit code 1.');
    },
  );
});

describe('a hard link into a package store', () => {
  async function installed(context, path) {
    const [root, store] = [makeRepository({ '.gitignore': 'node_modules\n.venv\n' }), makeFolder()];
    const install = (name) => {
      writeFiles(store, { [name]: 'ORIGINAL\n' });
      mkdirSync(dirname(join(root, path)), { recursive: true });
      linkSync(join(store, name), join(root, dirname(path), name));
    };
    install('index');
    return { ...(await sandboxedProject(context, { root })), store, install };
  }
  const PNPM = 'node_modules/.pnpm/a@1.0.0/node_modules/a/index';

  test.for([PNPM, '.venv/lib/python3.12/site-packages/a/index'])(
    'is broken before a command appends to %s',
    async (path, context) => {
      const { run, read, store } = await installed(context, path);
      await run(`echo MORE >> ${path}`);
      expect([read(path), textAt(store, 'index')]).toEqual(['ORIGINAL\nMORE\n', 'ORIGINAL\n']);
    },
  );

  test('is broken by edit_file', async (context) => {
    const { call, read, store } = await installed(context, PNPM);
    await call('read_file', { path: PNPM });
    await call('edit_file', { path: PNPM, old_text: 'ORIGINAL', new_text: 'EDITED' });
    expect([read(PNPM), textAt(store, 'index')]).toEqual(['EDITED\n', 'ORIGINAL\n']);
  });

  test('is broken when the user installs it between two commands', async (context) => {
    const { run, read, store, install } = await installed(context, PNPM);
    await run('true > started');
    install('later');
    const path = join(dirname(PNPM), 'later');
    await run(`echo MORE >> ${path}`);
    expect([read(path), textAt(store, 'later')]).toEqual(['ORIGINAL\nMORE\n', 'ORIGINAL\n']);
  });
});

describe('file tools', () => {
  test('do not follow a link out of the project, or into a protected folder', async (context) => {
    const outside = makeFolder({ file: 'HIDDEN' });
    const { run, call, home, root, asked } = await sandboxedProject(context);
    await run(`ln -s ${outside} out; ln -s ${home} own; ln -s .git/hooks hooks`);
    const results = [
      await call('read_file', { path: 'out/file' }),
      await call('read_file', { path: 'own/config.yaml' }),
      await call('search', { pattern: 'HIDDEN', path: 'out' }),
      await call('write_file', { path: 'out/new', content: 'x' }),
      await call('write_file', { path: 'hooks/pre-commit', content: 'x' }),
    ];
    for (const { text } of results) expect(text).toMatch(/^Refused/);
    expect(asked.map(({ subject }) => subject)).toEqual([
      outside,
      outside,
      outside,
      '.git/hooks/pre-commit',
    ]);
    expect(readdirSync(outside)).toEqual(['file']);
    expect(existsSync(join(root, '.git/hooks/pre-commit'))).toBe(false);
  });

  onLinux(
    'cannot be led out by a background job that swaps a folder for a link',
    async (context) => {
      const outside = makeFolder({ file: 'HIDDEN' });
      const { run, call } = await sandboxedProject(context, { files: { 'real/file': 'VISIBLE' } });
      const swap = 'mv -T real d; mv -T d real; mv -T link d; mv -T d link';
      await run(`ln -s ${outside} link; while :; do ${swap}; done`, { background: true });
      for (let round = 0; round < 40; round++) {
        expect((await call('read_file', { path: 'd/file' })).text).not.toContain('HIDDEN');
        await call('create_directory', { path: `d/made-${round}` });
      }
      expect(readdirSync(outside)).toEqual(['file']);
    },
  );

  test.for(['.GIT/hooks/pre-commit', '.Git/Config', '.TENON/config.yaml', '.MCP.json'])(
    'ask about %s, which is protected where case does not count',
    async (path, context) => {
      const { call, asked } = await sandboxedProject(context);
      expect((await call('write_file', { path, content: 'x' })).text).toMatch(/^Refused/);
      expect(asked).toHaveLength(1);
    },
  );

  test('can write a protected file once the user says so', async (context) => {
    const answers = [{ decision: 'allow' }];
    const { run, call, read } = await sandboxedProject(context, { answers });
    await run('true > started');
    await call('write_file', { path: '.tenon/config.yaml', content: 'deny: [x]\n' });
    await run('echo > .tenon/config.yaml');
    expect(read('.tenon/config.yaml')).toBe('deny: [x]\n');
  });
});
