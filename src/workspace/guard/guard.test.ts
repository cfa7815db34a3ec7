import { execFile, execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { buildSync } from 'esbuild';
import { expect, onTestFinished, test, vi } from 'vitest';
import { makeFolder, makeRepository, writeFiles } from '../../../test/support/folders.js';
import { FolderIndex } from '../files/folder-index.js';
import { AutorunGuard } from './guard.js';

const IDENTITY = '[user]\nname=T\nemail=t@example.com\n[protocol "file"]\nallow=always\n';

/** A repository after the user's `before` script. `$RUN` is a program that leaves a marker. */
async function setUp(before = '', options = {}) {
  const root = makeRepository({ 'a.txt': 'a' });
  const home = makeFolder({ '.gitconfig': IDENTITY });
  const marker = join(home, 'ran');
  fs.writeFileSync(join(home, 'run'), `#!/bin/sh\ntouch ${marker}\n`, { mode: 0o755 });
  const UPSTREAM = makeRepository({ 'u.txt': 'u' });
  const env = { ...process.env, HOME: home, RUN: join(home, 'run'), UPSTREAM };
  const sh = async (script) =>
    (await promisify(execFile)('sh', ['-ec', script], { cwd: root, env })).stdout.trim();
  await sh(before);
  const roots = [root];
  const whilePaused = vi.fn((work) => work());
  const guard = new AutorunGuard({
    index: new FolderIndex(
      () => roots,
      () => false,
    ),
    roots: () => roots,
    reserved: () => [join(root, '.tenon'), join(root, '.config/mcp.json')],
    quarantine: join(home, 'quarantine'),
    env,
    whilePaused,
    ...options,
  });
  await guard.accept();
  const whats = async (how) => (await guard.inspect(how)).map((it) => it.what);
  /** Whether the user's everyday commands run the marker program. */
  const runs = async () => {
    fs.rmSync(marker, { force: true });
    const use = 'git status; git commit --allow-empty -m x';
    await sh(`set +e; ${use}; if cd nested; then ${use}; fi; true`);
    return fs.existsSync(marker);
  };
  return { root, roots, guard, sh, whats, runs, whilePaused };
}

const NESTED = 'git clone -q $UPSTREAM nested';
const HOOKS = 'mkdir h; echo true > h/pre-commit; chmod +x h/*; git config core.hooksPath h';
const HUSKY = `mkdir -p .husky/_; printf '#!/bin/sh\\nsh .husky/pre-commit' > .husky/_/pre-commit
  chmod +x .husky/_/*; git config core.hooksPath .husky/_`;

test('everyday git raises nothing, even when it is inspected all the while', async () => {
  const { sh, whats, whilePaused } = await setUp(`git remote add origin $UPSTREAM; git fetch -q
    ${HOOKS}; git add h; git submodule -q add $UPSTREAM lib/old; git commit -qm sub
    git submodule -q deinit --all; rm -rf .git/modules`);
  let isRunning = true;
  const work = sh(`git submodule -q update --init; git worktree add -q tree
    git submodule -q add $UPSTREAM sub; git commit -qm sub; git -C tree submodule -q update --init
    git branch -q --track y origin/main; git switch -qc x origin/main 2>&1
    for n in 1 2 3 4 5; do git init -q new$n; git clone -q $UPSTREAM clone$n; done
    git clone -q --mirror $UPSTREAM mirror; git -C new1 remote add origin git@example.com:a/b
    git -C clone1 sparse-checkout set x; git config user.name N; git config pull.rebase true
    mkdir -p src/objects src/refs src/hooks; echo x > src/hooks/use.ts; rm -rf clone2
    git rebase -q --exec 'sleep 0.1' --exec true --root`).finally(() => {
    isRunning = false;
  });
  work.catch(() => {});
  while (isRunning) {
    expect(await whats({ isIdle: false })).toEqual([]);
    await setTimeout(0);
  }
  await work;
  expect(await whats()).toEqual([]);
  // A file that is read halfway through a write may cause a pause. A finished one does not.
  whilePaused.mockClear();
  await sh('git config user.name Other');
  expect(await whats()).toEqual([]);
  expect(whilePaused).not.toHaveBeenCalled();
  expect(await sh('git config branch.x.remote')).toBe('origin');
});

test.each([
  ['a monitor', '', 'git config core.fsmonitor $RUN'],
  ['a hook', '', 'cp $RUN .git/hooks/pre-commit'],
  ['a hook made executable', 'cat $RUN > .git/hooks/pre-commit', 'chmod +x .git/hooks/pre-commit'],
  ['a hook that is a link', '', 'ln -s $RUN .git/hooks/pre-commit'],
  [
    'a hook too large to keep',
    '',
    '(cat $RUN; yes "#" | head -c 2000000) > p; chmod +x p; mv p .git/hooks/pre-commit',
  ],
  [
    'the script behind a linked hook',
    'echo true > s; chmod +x s; ln -s ../../s .git/hooks/pre-commit',
    'cat $RUN > s',
  ],
  [
    'a linked hooks folder',
    '',
    'mkdir h; cp $RUN h/pre-commit; rm -r .git/hooks; ln -s ../h .git/hooks',
  ],
  ['a hook in core.hooksPath', HOOKS, 'cat $RUN > h/pre-commit'],
  [
    'a hook in a global core.hooksPath',
    'git config --global core.hooksPath g',
    'mkdir g; cp $RUN g/pre-commit',
  ],
  ['a script that husky runs', HUSKY, 'echo $RUN > .husky/pre-commit'],
  ['a new core.hooksPath', '', `${HUSKY}; echo $RUN > .husky/pre-commit`],
  ['an include', '', 'git config -f i core.fsmonitor $RUN; git config include.path ../i'],
  ['an included file', 'git config include.path ../i', 'git config -f i core.fsmonitor $RUN'],
  [
    'a linked config',
    '',
    'cp .git/config c; git config -f c core.fsmonitor $RUN; ln -sf ../c .git/config',
  ],
  [
    'config.worktree',
    '',
    'git config extensions.worktreeConfig true; git config --worktree core.fsmonitor $RUN',
  ],
  [
    'a staged nested repository',
    '',
    `${NESTED}; git add nested; git -C nested config core.fsmonitor $RUN`,
  ],
  ['a hook in a nested clone', NESTED, 'cp $RUN nested/.git/hooks/pre-commit'],
  [
    'a repository in node_modules',
    '',
    'git clone -q $UPSTREAM node_modules/n; git add node_modules/n; git -C node_modules/n config core.fsmonitor $RUN',
  ],
  [
    'a git folder hidden in objects',
    '',
    'git init -q --separate-git-dir .git/objects/x nested; git -C nested config core.fsmonitor $RUN',
  ],
  [
    'a commondir',
    '',
    'cp -r .git c; rm c/HEAD; git config -f c/config core.fsmonitor $RUN; cp $RUN c/hooks/pre-commit; echo ../c > .git/commondir',
  ],
  [
    'a .git file that leads out',
    '',
    'cp $RUN $UPSTREAM/.git/hooks/pre-commit; mkdir nested; echo "gitdir: $UPSTREAM/.git" > nested/.git',
  ],
  [
    'a .git link that leads out',
    '',
    'cp $RUN $UPSTREAM/.git/hooks/pre-commit; mkdir nested; ln -s $UPSTREAM/.git nested/.git',
  ],
  [
    'a .git file that leads out by link/..',
    '',
    'cp $RUN $UPSTREAM/.git/hooks/pre-commit; mkdir nested; ln -s $UPSTREAM/.git/refs nested/l; echo "gitdir: l/.." > nested/.git',
  ],
  ...(process.platform === 'linux'
    ? [
        [
          'a name that is not UTF-8',
          '',
          `n=$(printf 'n\\377'); git clone -q $UPSTREAM $n; git add $n; git -C $n config core.fsmonitor $RUN`,
        ],
      ]
    : []),
])('%s runs only after the user says yes', async (_, before, change) => {
  const { guard, sh, whats, runs } = await setUp(before);
  await sh(change);
  const taken = await guard.inspect();
  expect(taken).toHaveLength(1);
  expect(fs.lstatSync(taken[0].keptAt)).toBeDefined();
  expect(await runs()).toBe(false);
  expect(await whats()).toEqual([]);
  await taken[0].restore();
  expect(await whats()).toEqual([]);
  expect(await runs()).toBe(true);
});

test('takes out only the offending keys, and puts their earlier values back', async () => {
  const { sh, whats } = await setUp(`git config core.pager less; git remote add origin /old
    echo '# mine' >> .git/config`);
  await sh(`git config core.pager evil; git config user.name Kept; git remote set-url origin /new
    git config branch.main.remote https://example.com/x; git init -q nested
    git -C nested remote add origin 'ext::sh -c x'`);
  expect(await whats()).toEqual([
    'core.pager = evil',
    'remote.origin.url = /new',
    'branch.main.remote = https://example.com/x',
    'remote.origin.url = ext::sh -c x',
  ]);
  const config = await sh('cat .git/config');
  for (const kept of ['pager = less', 'url = /old', 'name = Kept', '# mine'])
    expect(config).toContain(kept);
});

test.each([
  ['is unparsable', 'echo "[oops" >> .git/config'],
  ['is a pipe', 'rm .git/config; mkfifo .git/config'],
  ['redirects a copy', 'cp -r .git c; rm -r .git; mv c .git; git config remote.o.url /x'],
])('a config that %s is put back', async (_, change) => {
  const { sh, whats } = await setUp();
  const before = await sh('git config --local -l');
  await sh(change);
  expect(await whats()).toHaveLength(1);
  expect(await sh('git config --local -l')).toBe(before);
});

test('moving, rewriting and deleting what was accepted raises nothing', async () => {
  const { sh, whats } = await setUp(`${NESTED}; cp $RUN .git/hooks/pre-push; cd nested; ${HOOKS}
    cp $RUN .git/hooks/pre-push`);
  await sh('mv nested other; rm .git/hooks/pre-push; cp $RUN .git/hooks/pre-push');
  expect(await whats()).toEqual([]);
  await sh('rm -rf other .git/hooks');
  expect(await whats()).toEqual([]);
});

test('a yes covers the hooks that were shown, and no later change', async () => {
  const { guard, sh, whats } = await setUp();
  await sh(`${HUSKY}; echo npm test > .husky/pre-commit`);
  const [taken] = await guard.inspect();
  expect(taken.what).toBe('core.hooksPath = .husky/_');
  expect(taken.detail).toContain('npm test');
  await sh('echo $RUN > .husky/pre-commit; git config alias.x !evil');
  await taken.restore();
  expect(await whats()).toEqual(['alias.x = !evil', 'the hook pre-commit']);
  expect(await sh('cat .husky/pre-commit')).toBe('npm test');
});

test('a half-installed hook and a rebase todo wait until nothing is running', async () => {
  const { sh, whats } = await setUp();
  await sh(`cat $RUN > .git/hooks/pre-push; git rebase --root --exec false --exec $RUN || true`);
  expect(await whats({ isIdle: false })).toEqual([]);
  expect(await whats()).toEqual(['the hook pre-push', 'commands in a stopped rebase']);
  await sh('git rebase --continue; test ! -e $HOME/ran');
});

test('a reserved path cannot be made, re-pointed or reached through a link', async () => {
  const { guard, sh, whats } = await setUp();
  await sh('mkdir .tenon; echo x > .tenon/a; echo mine > $HOME/mcp.json; ln -s $HOME .config');
  const taken = await guard.inspect();
  expect(taken).toHaveLength(2);
  await sh('test ! -e .tenon; test ! -e .config; test -e $HOME/mcp.json');
  await taken[0].restore();
  expect([await whats(), await sh('cat .tenon/a')]).toEqual([[], 'x']);

  await sh('mv .tenon real; ln -s real .tenon');
  await guard.accept();
  await sh('ln -sfn other .tenon');
  expect([await whats(), await sh('readlink .tenon')]).toEqual([
    ['the link .tenon to other'],
    'real',
  ]);
});

test('a restore does not write through a link in a parent’s place', async () => {
  const { guard, sh } = await setUp();
  await sh('cp $RUN .git/hooks/pre-push');
  const [taken] = await guard.inspect();
  await sh('rm -r .git/hooks; ln -s $HOME .git/hooks');
  await expect(taken.restore()).rejects.toThrow('has become a link');
});

test('what cannot go to the quarantine is renamed, and concurrent calls report it once', async () => {
  const { sh, whats, runs } = await setUp('', { quarantine: join(makeFolder({ f: '' }), 'f/q') });
  await sh('cp $RUN .git/hooks/pre-commit; git config core.fsmonitor $RUN');
  expect((await Promise.all([whats(), whats(), whats()])).flat()).toHaveLength(2);
  expect(await runs()).toBe(false);
});

test('a root that is added later keeps its hooks', async () => {
  const { roots, whats } = await setUp();
  roots.push(makeRepository());
  writeFiles(roots[1], { '.git/hooks/pre-push': 'mine' });
  expect(await whats()).toEqual([]);
  writeFiles(roots[1], { '.git/hooks/pre-push': 'changed' });
  expect(await whats()).toEqual(['the hook pre-push']);
});

test('names the guarded paths outside git folders', async () => {
  const { root, guard } = await setUp(`${HUSKY}; git config include.path ../shared.cfg`);
  const expected = ['.husky', '.husky/_', 'shared.cfg'].map((it) => join(root, it));
  expect((await guard.guardedPaths()).toSorted()).toEqual(expected);
});

test('watches the names that matter, in repositories found later too', async () => {
  const { root, guard, sh } = await setUp();
  await sh(NESTED);
  const onChange = vi.fn();
  onTestFinished(guard.watch(onChange));
  await guard.inspect();
  writeFiles(root, { 'b.txt': '', '.git/FETCH_HEAD': '', '.git/hooks/x.sample': '' });
  await setTimeout(100);
  expect(onChange).not.toHaveBeenCalled();
  for (const path of ['.git/index', 'nested/.git/hooks/pre-push', 'nested/.git/config', '.tenon']) {
    onChange.mockClear();
    writeFiles(root, { [path]: '' });
    await vi.waitFor(() => expect(onChange).toHaveBeenCalled(), 10_000);
  }
});

test('chmod neither hides nor shields a hook from an ordinary user', () => {
  // Root is not bound by permissions, so the guard runs in a process that gives root up.
  const contents = `
    import { execSync } from 'node:child_process';
    import { FolderIndex } from '../files/folder-index.js';
    import { AutorunGuard } from './guard.js';
    if (process.getuid() === 0) { process.setgid(65534); process.setuid(65534); }
    const sh = (script) => execSync(script, { encoding: 'utf8' }).trim();
    const home = sh('mktemp -d'), root = home + '/p', roots = () => [root];
    process.env.HOME = home;
    sh('git init -q ' + root); process.chdir(root); sh('mkdir mine; chmod 0 mine');
    const guard = new AutorunGuard({ index: new FolderIndex(roots, () => false), roots, env: process.env,
      reserved: () => [root + '/.tenon'], quarantine: home + '/q', whilePaused: (work) => work() });
    await guard.accept();
    sh('git init -q a/b; for g in .git a/b/.git; do echo x > $g/hooks/pre-push; chmod 111 $g/hooks; done');
    sh('git config core.pager x; mkdir .tenon; chmod 0 .tenon; chmod 111 a/b a .git; chmod 555 .');
    console.log(JSON.stringify([(await guard.inspect()).map((it) => it.what).sort(), sh('ls -ld mine').slice(0, 10)]));
    sh('chmod -R u+rwx ' + home + '; rm -r ' + home);`;
  const stdin = { contents, resolveDir: import.meta.dirname };
  const [bundle] = buildSync({
    stdin,
    bundle: true,
    write: false,
    platform: 'node',
    format: 'esm',
  }).outputFiles;
  const env = { PATH: process.env.PATH, TMPDIR: fs.realpathSync('/tmp') };
  const output = execFileSync(process.execPath, ['--input-type=module'], {
    input: bundle.text,
    env,
    cwd: '/',
  });
  expect(JSON.parse(output)).toEqual([
    ['core.pager = x', 'the hook pre-push', 'the hook pre-push', 'the new .tenon'],
    'd---------',
  ]);
});
