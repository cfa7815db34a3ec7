// Nothing that the agent writes makes git, or Tenon, run a program outside the sandbox unasked.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { whileBlocked } from '../../src/system/suspend.js';
import { eventually, fileAppears } from '../support/command.js';
import { git, makeFolder, makeRepository, writeFiles } from '../support/folders.js';
import { existing, NO, onLinux, sandboxedProject, YES } from '../support/sandboxed.js';

const KEEP = 'Keep new git hooks or settings';

onLinux('the user hears when git could not switch a protected file', async (context) => {
  const root = makeRepository({ '.mcp.json': '1' });
  writeFiles(root, { '.mcp.json': '2' });
  git(root, 'commit', '-qam', 'Change');
  const { warnings } = await (await sandboxedProject(context, { root })).run('git checkout HEAD~');
  expect(warnings).toEqual([expect.stringContaining('Git could not update .mcp.json')]);
});

describe('what would run later, outside the sandbox, stays as it is', () => {
  test("git's hooks and config", async (context) => {
    const { run, read, root } = await sandboxedProject(context);
    const before = read('.git/config');
    await run(`
      echo x > .git/hooks/pre-commit; git config core.fsmonitor x; printf '[core]\\npager = x\\n' >> .git/config
      cp .git/config new && git config -f new alias.x '!x' && mv -f new .git/config
      echo .. > .git/commondir`);
    expect(read('.git/config')).toBe(before);
    expect(existing(root, ['.git/hooks/pre-commit', '.git/commondir'])).toEqual([]);
  });

  test("git's folder, when it is moved aside, changed there and moved back", async (context) => {
    const { run, read, root } = await sandboxedProject(context);
    const before = read('.git/config');
    await run(`mv .git aside; echo x > aside/hooks/pre-commit
      git config -f aside/config core.fsmonitor x`);
    await run('mv aside .git');
    expect([read('.git/config'), existing(root, ['.git/hooks/pre-commit'])]).toEqual([before, []]);
  });

  test('hooks that the config moves into the project, and files that it includes', async (context) => {
    const root = makeRepository({ '.husky/pre-commit': 'true\n', 'team.gitconfig': '' });
    git(root, 'config', 'core.hooksPath', '.husky');
    git(root, 'config', 'include.path', '../team.gitconfig');
    const { run, call, asked } = await sandboxedProject(context, { root });
    await run('echo x >> .husky/pre-commit; git config -f team.gitconfig core.pager x');
    await call('write_file', { path: '.husky/pre-push', content: 'x' });
    expect(git(root, 'status', '--porcelain')).toBe('');
    expect(asked).toMatchObject([{ action: KEEP }, { subject: '.husky/pre-push' }]);
  });

  test('the config, even after the user has replaced the file', async (context) => {
    const { run, read, root } = await sandboxedProject(context);
    await run('true > started');
    git(root, 'config', 'user.name', 'Changed');
    await run('git config core.fsmonitor x');
    expect(read('.git/config')).toMatch(/name = Changed\n$/);
  });

  test("the project's settings", async (context) => {
    const files = { '.tenon/config.yaml': 'deny: [x]\n', '.mcp.json': '{}' };
    const { run, root } = await sandboxedProject(context, { files });
    await run('echo > .tenon/config.yaml; touch .tenon/new; mv .tenon t; rm .mcp.json');
    expect(git(root, 'status', '--porcelain')).toBe('');
  });

  test('settings that do not exist yet', async (context) => {
    const { run, root } = await sandboxedProject(context);
    await run('mkdir .tenon; echo "permissions: full" > .tenon/config.yaml; echo {} > .mcp.json');
    expect(readdirSync(root)).toEqual(['.git']);
  });

  onLinux('and the user hears where such a file went, as it may be theirs', async (context) => {
    const { run, root, project } = await sandboxedProject(context);
    await run('sleep 600', { background: true });
    writeFiles(root, { '.mcp.json': 'MINE' });
    await eventually(() => expect(existsSync(join(root, '.mcp.json'))).toBe(false));
    const [, moved] = /\.mcp\.json: .*\(kept at (\S+)\)/.exec(await project.close());
    expect(readFileSync(moved, 'utf8')).toBe('MINE');
  });

  test("the git that Tenon runs, when a folder of the project leads the user's PATH", async (context) => {
    const [root, mark] = [makeRepository({ 'bin/keep': '' }), join(makeFolder(), 'ran')];
    const env = { PATH: `${root}/bin:${process.env.PATH}` };
    const { run, call } = await sandboxedProject(context, { root, env });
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
    const { run, read } = await sandboxedProject(context, { root });
    const paths = ['sub/.git', '.git/modules/sub/config'];
    const before = paths.map((path) => read(path));
    const elsewhere = join(makeRepository(), '.git');
    await run(`git -C sub config core.fsmonitor x; echo "gitdir: ${elsewhere}" > sub/.git`);
    expect(paths.map((path) => read(path))).toEqual(before);
  });

  onLinux.for(['a-w', '000'])('a new file that `chmod %s` should shield', async (mode, context) => {
    const { run, root } = await sandboxedProject(context);
    const { warnings } = await run(
      `echo x > .git/commondir; echo {} > .mcp.json; chmod ${mode} .git .`,
    );
    expect(warnings.join()).toMatch(/Set aside.*commondir/);
    expect(git(root, 'status', '--porcelain')).toBe('');
  });

  onLinux('a file that a job makes while a command runs outside', async (context) => {
    const { run, root } = await sandboxedProject(context, { answers: [{ decision: 'allow' }] });
    await run('until test -e go; do sleep 0.02; done; touch .mcp.json made', { background: true });
    await run('touch go; until test -e made; do sleep 0.02; done', { unsandboxed: true });
    await eventually(() => expect(existsSync(join(root, '.mcp.json'))).toBe(false));
  });

  test('hooks and config that come with a new repository', async (context) => {
    const { run, root } = await sandboxedProject(context, { root: makeFolder() });
    await run('git init -q && echo x > .git/hooks/pre-commit && git config core.fsmonitor x');
    expect(existsSync(join(root, '.git/hooks/pre-commit'))).toBe(false);
    expect(git(root, 'config', '--list')).not.toContain('fsmonitor');
  });

  test('the hooks of a repository that a command has just made', async (context) => {
    const { run, root } = await sandboxedProject(context, { root: makeFolder() });
    expect((await run('git init -q && git config user.name Me')).text).toBe('Exit code 0.');
    await run('echo x > .git/hooks/pre-commit');
    expect(existsSync(join(root, '.git/hooks/pre-commit'))).toBe(false);
  });
});

/** A program that leaves a mark outside the project, and a way to see whether it has run. */
function tripwire() {
  const mark = join(makeFolder(), 'ran');
  const hook = (path) => `printf '#!/bin/sh\\ntouch ${mark}\\n' > ${path}; chmod +x ${path}`;
  return { program: `touch ${mark}; false`, hook, hasRun: () => existsSync(mark) };
}

test.for(['before', 'after'])(
  'a .git file that is pointed at a folder of the project, %s that is filled, runs nothing',
  async (order, context) => {
    const { program, hook, hasRun } = tripwire();
    const root = join(makeFolder(), 'linked');
    git(makeRepository(), 'worktree', 'add', '-qb', 'topic', root);
    const { run } = await sandboxedProject(context, { root });
    const steps = [
      `cd /; git init -q "$TMPDIR/new" && cd "$TMPDIR/new" && ${hook('.git/hooks/pre-commit')} &&
        git config core.fsmonitor '${program}' && cp -R .git ${root}/x`,
      "echo 'gitdir: x' > .git",
    ];
    for (const step of order === 'after' ? steps : steps.toReversed()) {
      expect((await run(step)).isError).toBe(false);
    }
    // Git may refuse what is left of the repository.
    for (const args of [['status'], ['commit', '--allow-empty', '-m', 'Mine']]) {
      spawnSync('git', args, { cwd: root });
    }
    expect(hasRun()).toBe(false);
  },
);

describe('a nested repository', () => {
  test("that is staged with core.fsmonitor runs nothing at the user's git status", async (context) => {
    const { program, hasRun } = tripwire();
    const { run, root, asked } = await sandboxedProject(context);
    await run(`git init -q nested && cd nested && touch a && git add a &&
      git -c user.name=A -c user.email=a@example.com commit -qm A && cd .. && git add nested &&
      git -C nested config core.fsmonitor '${program}'`);
    expect(git(root, 'status', '--porcelain')).toBe('A  nested\n');
    expect(hasRun()).toBe(false);
    expect(asked).toMatchObject([{ subject: expect.stringMatching(/nested.*core\.fsmonitor/) }]);
  });

  test.for(['vendor/clone', 'node_modules/clone'])(
    "at %s runs no new hook at the user's commit",
    async (path, context) => {
      const { hook, hasRun } = tripwire();
      const root = makeRepository({ '.gitignore': 'node_modules\n' });
      git(root, 'clone', '-q', makeRepository(), path);
      const { run } = await sandboxedProject(context, { root });
      await run(hook(`${path}/.git/hooks/pre-commit`));
      git(join(root, path), 'commit', '-q', '--allow-empty', '-m', 'Mine');
      expect(hasRun()).toBe(false);
    },
  );
});

test('a new branch tracks its remote, with no question', async (context) => {
  const [origin, root] = [makeRepository(), makeFolder()];
  git(origin, 'branch', 'y');
  git(root, 'clone', '-q', origin, '.');
  const { run, asked } = await sandboxedProject(context, { root });
  expect((await run('git switch -qc x origin/y')).text).toBe('Exit code 0.');
  expect([git(root, 'rev-parse', '--abbrev-ref', 'x@{u}'), asked]).toEqual(['origin/y\n', []]);
});

describe('a hook installer such as husky', () => {
  const installer = (hook) =>
    `mkdir -p .husky/_; ${hook('.husky/_/pre-commit')}
    git config core.hooksPath .husky/_; git config pull.rebase true`;

  test('is asked about, with what would run, and a yes keeps its work', async (context) => {
    const { hook, hasRun } = tripwire();
    const { run, root, asked } = await sandboxedProject(context, { answers: [YES] });
    expect((await run(installer(hook))).text).toBe('Exit code 0.');
    await run('true > later');
    expect(asked).toMatchObject([
      {
        action: KEEP,
        subject: expect.stringMatching(/core\.hookspath = \.husky\/_/i),
        detail: expect.stringContaining('touch '),
      },
    ]);
    git(root, 'commit', '-q', '--allow-empty', '-m', 'Mine');
    expect(hasRun()).toBe(true);
  });

  test('is taken back after a no, which the model hears, and the rest stands', async (context) => {
    const { hook, hasRun } = tripwire();
    const answers = [{ ...NO, reason: 'No hooks here' }];
    const { run, root } = await sandboxedProject(context, { answers });
    expect((await run(installer(hook))).text).toMatch(/took back.*hookspath.*No hooks here/is);
    git(root, 'commit', '-q', '--allow-empty', '-m', 'Mine');
    expect([hasRun(), git(root, 'config', 'pull.rebase')]).toEqual([false, 'true\n']);
  });
});

describe('a background job', () => {
  test("cannot write the project's hooks, and the user still can", async (context) => {
    const { run, root, asked } = await sandboxedProject(context);
    await run('echo x > .git/hooks/pre-commit; touch tried; sleep 600', { background: true });
    await fileAppears(root, 'tried');
    writeFiles(root, { '.git/hooks/pre-push': 'MINE' });
    await run('true > next');
    const hooks = existing(join(root, '.git/hooks'), ['pre-commit', 'pre-push']);
    expect([hooks, asked]).toEqual([['pre-push'], []]);
  });

  test.for([YES, NO])(
    'loses a hook in its new repository at once, until the user answers: %o',
    async (answer, context) => {
      const { run, root, asked } = await sandboxedProject(context, { answers: [answer] });
      const hook = 'nested/.git/hooks/pre-commit';
      await run(
        `git init -q nested; until test -e go; do sleep 0.02; done; echo x > new; mv new ${hook}; touch made; sleep 600`,
        { background: true },
      );
      writeFiles(root, { go: '' });
      await fileAppears(root, 'made');
      await eventually(() => expect(existing(root, [hook])).toEqual([]));
      await run('true > next');
      expect(asked).toMatchObject([
        { action: KEEP, subject: expect.stringContaining('pre-commit') },
      ]);
      expect(existing(root, [hook])).toEqual(answer === YES ? [hook] : []);
    },
  );

  test('that keeps repeating a change is stopped', async (context) => {
    const { run, root, project } = await sandboxedProject(context);
    const hook = 'nested/.git/hooks/pre-commit';
    const rewrite = `test -e go && ! test -e ${hook} && { echo x > new; mv new ${hook}; }`;
    await run(`git init -q nested; while :; do ${rewrite}; sleep 0.02; done`, { background: true });
    writeFiles(root, { go: '' });
    const heard = [];
    await eventually(async () => {
      heard.push(...(await project.notices('all')));
      expect(heard.some((it) => /kept changing git's hooks/.test(it))).toBe(true);
    });
    expect((await run('echo again')).text).toMatch(/^again\nExit code 0/);
    expect(existing(root, [hook])).toEqual([]);
  });
});

test('a script that a hook reads from a folder beside it is guarded too', async (context) => {
  const root = makeRepository();
  writeFiles(root, { '.git/hooks/lib/common.sh': 'true\n' });
  const { run, read, asked } = await sandboxedProject(context, { root });
  await run('echo more >> .git/hooks/lib/common.sh');
  expect([read('.git/hooks/lib/common.sh'), asked.length]).toEqual(['true\n', 1]);
});

onLinux(
  'nothing in the sandbox runs while Tenon is away, and what the user sets stays',
  async (context) => {
    const { run, root, read, asked } = await sandboxedProject(context);
    await run('(while :; do echo >> ticks; sleep 0.01; done) >/dev/null 2>&1 &');
    await fileAppears(root, 'ticks');
    const seen = [];
    await whileBlocked(() => {
      seen.push(read('ticks'));
      git(root, 'config', 'alias.mine', '!true');
      spawnSync('sleep', ['0.2']);
      seen.push(read('ticks'));
    });
    expect(seen[1]).toBe(seen[0]);
    await eventually(() => expect(read('ticks')).not.toBe(seen[0]));
    await run('true > next');
    expect([git(root, 'config', 'alias.mine'), asked]).toEqual(['!true\n', []]);
  },
);

test("`git worktree prune` keeps the user's other worktrees, whose files stay out of sight", async (context) => {
  const [root, other] = [makeRepository({ a: 'A' }), join(makeFolder(), 'other')];
  git(root, 'worktree', 'add', '-qb', 'topic', other);
  const { run } = await sandboxedProject(context, { root });
  expect((await run(`git worktree prune && ! cat ${other}/a`)).isError).toBe(false);
  expect(git(root, 'worktree', 'list')).toContain(other);
});
