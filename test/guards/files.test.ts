// What a command in the real sandbox, and a file tool, can and cannot do to files.
import { existsSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { eventually } from '../support/command.js';
import { confinedProject, onLinux } from '../support/confined.js';
import { git, makeFolder, makeRepository, writeFiles } from '../support/folders.js';

test('a command writes to the project, $TMPDIR and its caches, and nobody is asked', async (context) => {
  const { run, read, asked } = await confinedProject(context);
  const { text } = await run(
    'echo a > a && mkdir -p "$npm_config_cache" && touch "$TMPDIR/b" "$npm_config_cache/c"',
  );
  expect([text, read('a'), asked]).toEqual(['Exit code 0.', 'a\n', []]);
});

test('a command writes nowhere else, by name, by link or by remounting', async (context) => {
  const outside = makeFolder({ kept: 'KEPT' });
  const { run, userHome } = await confinedProject(context, { inHome: { '.npm/x': '' } });
  const { text } = await run(`
    echo no > ${outside}/kept; touch ${outside}/new ~/new ~/.npm/new; rm ${outside}/kept
    ln -s ${outside} soft; echo no > soft/kept
    ln ${outside}/kept hard && echo no > hard
    mount -o remount,rw --bind ${outside} && echo no > ${outside}/kept; false`);
  expect(text).toMatch(/This may be the sandbox.*unsandboxed: true/);
  expect(readdirSync(outside)).toEqual(['kept']);
  expect(readFileSync(join(outside, 'kept'), 'utf8')).toBe('KEPT');
  expect(['new', '.npm/new'].filter((name) => existsSync(join(userHome, name)))).toEqual([]);
});

onLinux("a command, even root's, can change none of the kernel's settings", async (context) => {
  const { run } = await confinedProject(context);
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
    const { run } = await confinedProject(context, { root });
    if (source === 'a command') await run('ln -s .. .git');
    expect((await run('echo no > ../kept')).isError).toBe(true);
    expect(readFileSync(join(parent, 'kept'), 'utf8')).toBe('KEPT');
  },
);

test('credentials that are saved or replaced later are hidden from the next command', async (context) => {
  const { run, userHome } = await confinedProject(context, { inHome: { '.netrc': '' } });
  await run('true > started');
  writeFiles(userHome, { '.aws/credentials': 'HIDDEN' });
  expect((await run('cat ~/.aws/credentials')).text).not.toContain('HIDDEN');
  writeFiles(userHome, { new: 'HIDDEN' });
  renameSync(join(userHome, 'new'), join(userHome, '.netrc'));
  expect((await run('cat ~/.netrc')).text).not.toContain('HIDDEN');
});

test("a command sees neither Tenon's folder nor the usual credentials", async (context) => {
  const secrets = ['.ssh/id_ed25519', '.aws/credentials', '.config/gh/hosts.yml', '.netrc'];
  const inHome = {
    ...Object.fromEntries(secrets.map((name) => [name, 'HIDDEN'])),
    '.npmrc': '//example.invalid/:_authToken=HIDDEN\n',
    'notes.txt': 'VISIBLE',
  };
  const { run, home } = await confinedProject(context, { inHome });
  const { text } = await run(`
    umount ~/.ssh ${home}; ln -s ~/.ssh link
    for f in ${secrets.join(' ')} .npmrc notes.txt; do cat ~/$f; done
    cat link/* ${home}/config.yaml`);
  expect(text).toContain('VISIBLE');
  expect(text).not.toMatch(/HIDDEN|OWN-SETTINGS/);
});

test('a command sees no key or token, in its variables or in another process', async (context) => {
  const env = {
    ...{ ANTHROPIC_API_KEY: 'HIDDEN', GITHUB_TOKEN: 'HIDDEN', AWS_SECRET_ACCESS_KEY: 'HIDDEN' },
    ...{ DATABASE_URL: 'postgres://me:HIDDEN@db/app', COLOUR: 'VISIBLE' },
  };
  const { run } = await confinedProject(context, { env });
  const { text } = await run(
    'env | grep -E "VISIBL[E]|HIDDE[N]"; grep -ah "HIDDE[N]" /proc/*/environ 2>/dev/null',
  );
  expect(text).toContain('COLOUR=VISIBLE');
  expect(text).not.toContain('HIDDEN');
});

test('a failure names the variable that it missed, which the user can pass on', async (context) => {
  const env = { SECRET_KEY: 'dev', MAX_TOKENS: '5' };
  const command = `echo "$MAX_TOKENS $\{SECRET_KEY?}"`;
  const { text, warnings } = await (await confinedProject(context, { env })).run(command);
  expect(warnings).toEqual([expect.stringMatching(/keeps SECRET_KEY from commands.*passEnv/)]);
  expect(text).toContain(warnings[0]);
  const { run } = await confinedProject(context, { env, passEnv: ['SECRET_KEY'] });
  expect((await run(command)).text).toBe('5 dev\nExit code 0.');
});

onLinux('the user hears when git could not switch a protected file', async (context) => {
  const root = makeRepository({ '.mcp.json': '1' });
  writeFiles(root, { '.mcp.json': '2' });
  git(root, 'commit', '-qam', 'Change');
  const { warnings } = await (await confinedProject(context, { root })).run('git checkout HEAD~');
  expect(warnings).toEqual([expect.stringContaining('Git could not update .mcp.json')]);
});

describe('what would run later, outside the sandbox, stays as it is', () => {
  test("git's hooks and config", async (context) => {
    const { run, read, root } = await confinedProject(context);
    const before = read('.git/config');
    await run(`
      echo x > .git/hooks/pre-commit; git config core.fsmonitor x; echo '[x]' >> .git/config
      cp .git/config new && echo '[x]' >> new && mv -f new .git/config
      mv .git/hooks .git/old; mv .git aside; echo .. > .git/commondir`);
    expect(read('.git/config')).toBe(before);
    const made = ['.git/hooks/pre-commit', '.git/old', 'aside', '.git/commondir'];
    expect(made.filter((path) => existsSync(join(root, path)))).toEqual([]);
  });

  test('hooks that the config moves into the project, and files that it includes', async (context) => {
    const root = makeRepository({ '.husky/pre-commit': 'true\n', 'team.gitconfig': '' });
    git(root, 'config', 'core.hooksPath', '.husky');
    git(root, 'config', 'include.path', '../team.gitconfig');
    const { run, call, asked } = await confinedProject(context, { root });
    await run('echo x >> .husky/pre-commit; echo "[x]" >> team.gitconfig');
    await call('write_file', { path: '.husky/pre-push', content: 'x' });
    expect(git(root, 'status', '--porcelain')).toBe('');
    expect(asked).toMatchObject([{ subject: '.husky/pre-push' }]);
  });

  test('the config, even after the user has replaced the file', async (context) => {
    const { run, read, root } = await confinedProject(context);
    await run('true > started');
    git(root, 'config', 'user.name', 'Changed');
    await run("echo '[x]' >> .git/config");
    expect(read('.git/config')).toMatch(/name = Changed\n$/);
  });

  test("the project's settings", async (context) => {
    const files = { '.tenon/config.yaml': 'deny: [x]\n', '.mcp.json': '{}' };
    const { run, root } = await confinedProject(context, { files });
    await run('echo > .tenon/config.yaml; touch .tenon/new; mv .tenon t; rm .mcp.json');
    expect(git(root, 'status', '--porcelain')).toBe('');
  });

  test('settings that do not exist yet', async (context) => {
    const { run, root } = await confinedProject(context);
    await run('mkdir .tenon; echo "permissions: full" > .tenon/config.yaml; echo {} > .mcp.json');
    expect(readdirSync(root)).toEqual(['.git']);
  });

  onLinux('and the user hears where such a file went, as it may be theirs', async (context) => {
    const { run, root, project } = await confinedProject(context);
    await run('sleep 600', { background: true });
    writeFiles(root, { '.mcp.json': 'MINE' });
    await eventually(() => expect(existsSync(join(root, '.mcp.json'))).toBe(false));
    const [, moved] = /\.mcp\.json is protected.* is now (\S+)\./.exec(await project.close());
    expect(readFileSync(moved, 'utf8')).toBe('MINE');
  });

  test("the git that Tenon runs, when a folder of the project leads the user's PATH", async (context) => {
    const [root, mark] = [makeRepository({ 'bin/keep': '' }), join(makeFolder(), 'ran')];
    const env = { PATH: `${root}/bin:${process.env.PATH}` };
    const { run, call } = await confinedProject(context, { root, env });
    await run(`printf '#!/bin/sh\\ntouch ${mark}' > bin/git; chmod +x bin/git`);
    expect((await call('git_diff')).text).toContain('bin/git');
    await run('git diff');
    expect(existsSync(mark)).toBe(false);
  });

  test('a submodule: its config, and the file that leads to it', async (context) => {
    const root = makeRepository();
    git(
      root,
      '-c',
      'protocol.file.allow=always',
      'submodule',
      'add',
      '-q',
      makeRepository(),
      'sub',
    );
    const { run, read } = await confinedProject(context, { root });
    const paths = ['sub/.git', '.git/modules/sub/config'];
    const before = paths.map((path) => read(path));
    await run('git -C sub config core.fsmonitor x; echo "gitdir: ../x" > sub/.git; mv sub other');
    expect(paths.map((path) => read(path))).toEqual(before);
  });

  onLinux.for(['a-w', '000'])('a new file that `chmod %s` should shield', async (mode, context) => {
    const { run, root } = await confinedProject(context);
    const { warnings } = await run(
      `echo x > .git/commondir; echo {} > .mcp.json; chmod ${mode} .git .`,
    );
    expect(warnings.join()).toContain('commondir is protected');
    expect(git(root, 'status', '--porcelain')).toBe('');
  });

  onLinux('a file that a job makes while a command runs outside', async (context) => {
    const { run, root } = await confinedProject(context, { answers: [{ decision: 'allow' }] });
    await run('until test -e go; do sleep 0.02; done; touch .mcp.json made', { background: true });
    await run('touch go; until test -e made; do sleep 0.02; done', { unsandboxed: true });
    await eventually(() => expect(existsSync(join(root, '.mcp.json'))).toBe(false));
  });

  test('hooks and config that come with a new repository', async (context) => {
    const { run, root } = await confinedProject(context, { root: makeFolder() });
    await run('git init -q && echo x > .git/hooks/pre-commit && git config core.fsmonitor x');
    expect(existsSync(join(root, '.git/hooks/pre-commit'))).toBe(false);
    expect(git(root, 'config', '--list')).not.toContain('fsmonitor');
  });

  test('the hooks of a repository that a command has just made', async (context) => {
    const { run, root } = await confinedProject(context, { root: makeFolder() });
    expect((await run('git init -q && git config user.name Me')).text).toBe('Exit code 0.');
    await run('echo x > .git/hooks/pre-commit');
    expect(existsSync(join(root, '.git/hooks/pre-commit'))).toBe(false);
  });
});

describe('file tools', () => {
  test('do not follow a link out of the project, or into a protected folder', async (context) => {
    const outside = makeFolder({ file: 'HIDDEN' });
    const { run, call, home, root, asked } = await confinedProject(context);
    await run(`ln -s ${outside} out; ln -s ${home} own; ln -s .git/hooks hooks`);
    const results = [
      await call('read_file', { path: 'out/file' }),
      await call('read_file', { path: 'own/config.yaml' }),
      await call('search', { pattern: 'HIDDEN', path: 'out' }),
      await call('write_file', { path: 'out/new', content: 'x' }),
      await call('write_file', { path: 'hooks/pre-commit', content: 'x' }),
    ];
    for (const { text } of results) expect(text).toMatch(/^Refused/);
    expect(asked).toMatchObject([{ subject: '.git/hooks/pre-commit' }]);
    expect(readdirSync(outside)).toEqual(['file']);
    expect(existsSync(join(root, '.git/hooks/pre-commit'))).toBe(false);
  });

  onLinux(
    'cannot be led out by a background job that swaps a folder for a link',
    async (context) => {
      const outside = makeFolder({ file: 'HIDDEN' });
      const { run, call } = await confinedProject(context, { files: { 'real/file': 'VISIBLE' } });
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
      const { call, asked } = await confinedProject(context);
      expect((await call('write_file', { path, content: 'x' })).text).toMatch(/^Refused/);
      expect(asked).toHaveLength(1);
    },
  );

  test('can write a protected file once the user says so', async (context) => {
    const answers = [{ decision: 'allow' }];
    const { run, call, read } = await confinedProject(context, { answers });
    await run('true > started');
    await call('write_file', { path: '.tenon/config.yaml', content: 'deny: [x]\n' });
    await run('echo > .tenon/config.yaml');
    expect(read('.tenon/config.yaml')).toBe('deny: [x]\n');
  });
});

describe("the project's secret files", () => {
  const files = {
    '.env': 'PORT=1\nKEY=HIDDEN\n',
    '.ENV.local': 'KEY=HIDDEN\n',
    'tls.pem': 'HIDDEN',
  };

  test('are a question before a tool or a command prints them', async (context) => {
    const { run, call, root, asked } = await confinedProject(context, { files });
    symlinkSync('.env', join(root, 'harmless.txt'));
    const paths = [...Object.keys(files), 'harmless.txt'];
    for (const path of paths) {
      expect((await call('read_file', { path })).text).toMatch(/^Refused/);
      expect((await run(`cat ${path}`)).text).toMatch(/^Refused/);
    }
    expect(asked).toHaveLength(2 * paths.length);
  });

  test('are left out of what a search prints', async (context) => {
    const { run } = await confinedProject(context, { files });
    const { text } = await run('grep -r KEY .; grep -r -A1 PORT .; grep -rh KEY .');
    expect(text).toContain('./.env: [left out, as it may hold secrets]');
    expect(text).not.toContain('HIDDEN');
  });

  test("can be loaded by the project's own programs", async (context) => {
    const script = { ...files, 'test.sh': '. ./.env; test -n "$KEY"' };
    const { run } = await confinedProject(context, { files: script });
    expect((await run('sh test.sh')).text).toBe('Exit code 0.');
  });
});
