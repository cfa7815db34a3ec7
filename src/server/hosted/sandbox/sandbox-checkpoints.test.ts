// What a checkpoint brings back, in a repository that has only the base and the packs.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { git, makeFolder, makeRepository } from '../../../../test/support/folders.js';
import { SETUP } from '../../../workspace/snapshots/checkpoints/setup-changes.js';
import { verifyWholePack } from '../verify-pack.js';
import { SandboxCheckpoints } from './sandbox-checkpoints.js';

const FILES = {
  '.gitignore': '.env\n*.db\ndata/\nnode_modules/\n',
  '.gitattributes': '*.bat text eol=crlf\n',
  '.DS_Store': 'tracked, though snapshots never record it',
  'a.txt': 'one\n',
  'run.bat': 'one\r\n',
  'lib/deep/b.txt': 'two\n',
  [`fixture/objects/ab/${'c'.repeat(38)}`]: 'named like an object',
};
const WHO = ['AUTHOR', 'COMMITTER'].flatMap((it) => [
  [`GIT_${it}_NAME`, 'Ann'],
  [`GIT_${it}_EMAIL`, 'ann@example.test'],
]);
const DESCRIBE = `
find . -name .git -prune -o ! -type d -printf '%p %y %m %l\\n' | sort
find . -name .git -prune -o -type f -print0 | sort -z | xargs -0 sha1sum
git ls-files --stage; git status --porcelain --ignored --branch
git for-each-ref; git stash list; git fsck --no-dangling`;

/** A working copy that borrows its objects, as in a hosted thread's sandbox. */
function newCopy(source, base) {
  const [cwd, home] = [makeFolder(), makeFolder()];
  const env = { PATH: process.env.PATH, HOME: home, ...Object.fromEntries(WHO) };
  const sh = (script) => execFileSync('bash', ['-ec', script], { cwd, env }).toString('latin1');
  const alternates = [join(source, '.git/objects')];
  sh(`git init -qb main; echo ${alternates} > .git/objects/info/alternates`);
  sh(`git reset -q --hard ${base}`);
  return { cwd, sh, start: () => new SandboxCheckpoints({ cwd, home, alternates }, env) };
}

function newWorkspace(files = {}) {
  const origin = makeRepository({ ...FILES, ...files });
  const base = git(origin, 'rev-parse', 'HEAD').trim();
  const { cwd, sh, start } = newCopy(origin, base);
  const file = join(makeFolder(), 'pack');
  let [checkpoints, packs, last] = [start(), [], undefined];

  /** Has a pack made, and does not store it. */
  const request = (isWhole) =>
    checkpoints.take({ folder: cwd, base, tip: base, others: [], stored: last, isWhole, file });
  async function take(isWhole = !last) {
    const taken = await request(isWhole);
    if (!taken) return undefined;
    [packs, last] = [[...(isWhole ? [] : packs), readFileSync(file)], { ...taken, tip: base }];
    if (isWhole) await verify(packs[0]);
    return taken;
  }
  function verify(pack) {
    const [folder, baseObjects] = [join(makeFolder(), 'trial'), join(origin, '.git/objects')];
    return verifyWholePack(pack, last, { folder, base, baseObjects });
  }
  function restart() {
    checkpoints = start();
  }
  async function rebuild() {
    const source = makeFolder();
    git(source, 'clone', '--quiet', origin, '.');
    for (const input of packs)
      execFileSync('git', ['unpack-objects', '-q'], { cwd: source, input });
    const copy = newCopy(source, base);
    copy.sh(`git read-tree -u --reset ${last.staged}`);
    await copy.start().restore(copy.cwd, last.manifest);
    const changed = git(source, 'diff-tree', '-r', '--name-only', base, last.tree);
    return { sh: copy.sh, changed: changed.split('\n').slice(0, -1) };
  }
  return { sh, request, take, verify, restart, rebuild, packs: () => packs };
}

/** Adds the remote `up`, which has three commits of its own. */
const UPSTREAM = `git init -qb main ~/up; git remote add up file://$HOME/up
  for n in 1 2 3; do echo $n > ~/up/n; git -C ~/up add n; git -C ~/up commit -qm $n; done`;

/** Notes what a command changes as the work of an environment's setup. */
const asSetup = (command) => `git update-ref ${SETUP.before} @^{tree}; ${command}
  git add -A; git update-ref ${SETUP.after} $(git write-tree); git reset -q
  git ls-files --others --directory > ${SETUP.added}`;

const CHANGES = [
  [
    'edits, new files and deletions',
    'echo 2 >> a.txt; mkdir -p x/y; echo 1 > x/y/z; rm -r lib/deep',
  ],
  ['links and permissions', 'ln -s a.txt link; echo : > tool; chmod 750 tool; chmod +x a.txt'],
  ['odd names', `echo 1 > $'line\\nbreak "\\\\'; echo 2 > $'caf\\351'; echo 3 > ':!é *'`],
  ['a folder for a file, and the reverse', 'rm -r a.txt lib; mkdir a.txt; touch a.txt/in lib'],
  ['a link for a folder', 'mv lib moved; ln -s moved lib'],
  ['a large file', 'head -c 2000000 /dev/urandom > large'],
  ['line endings that git converts', `printf 'two\\r\\n' | tee -a run.bat > new.bat`],
  ['what is staged', 'echo 2 > a.txt; git add a.txt; echo 3 > a.txt; git rm -q --cached run.bat'],
  [
    'an ignored file that is staged by force',
    'echo 1 > own.db; git add -f own.db; echo 2 > own.db',
  ],
  ['ignored files', 'echo K=1 > .env; chmod 600 .env; mkdir data; echo 1 | tee dev.db > data/x'],
  ["git's own list of ignored files", 'echo notes >> .git/info/exclude; echo 1 > notes'],
  [
    'commits and branches',
    'git switch -qc side; touch c; git add c; git commit -qm C; git branch b',
  ],
  ['tags', 'git commit -q --allow-empty -m T; git tag light; git tag -am Note v1; git reset -q @^'],
  ['stashes', 'echo 2 > a.txt; git stash -qm First; touch loose; git stash -qum Second'],
  ['a detached HEAD', 'git switch -qd; git commit -q --allow-empty -m Detached; git gc -q'],
  ['a shallow fetch', `${UPSTREAM}; git fetch -q --depth 1 up; echo 2 > a.txt`],
  [
    'work on top of a shallow fetch',
    `${UPSTREAM}; git fetch -q --depth 2 up; git switch -qc fix --no-track up/main
    echo 4 > n; git commit -qam 4`,
  ],
  [
    'caches that git does not ignore',
    'mkdir -p .hypothesis lib/__pycache__; echo 1 | tee .hypothesis/x lib/__pycache__/y > .DS_Store',
  ],
  ['the removal of a tracked cache', 'rm .DS_Store'],
  [
    'dependencies that git does not ignore',
    'mkdir -p .venv/bin; echo : > .venv/bin/tool; chmod +x .venv/bin/tool; ln -s bin .venv/link',
  ],
];

test.for(CHANGES)(
  'a rebuild brings back %s, and the tree is what git would commit',
  async ([, change]) => {
    const { sh, take, rebuild } = newWorkspace();
    await take();
    sh(change);
    const { tree, missing } = await take();
    expect(missing).toEqual([]);
    const expected = sh(DESCRIBE);
    expect((await rebuild()).sh(DESCRIBE)).toBe(expected);
    await take(true);
    expect((await rebuild()).sh(DESCRIBE)).toBe(expected);
    expect(tree).toBe(sh('git add --all 2> /dev/null; git write-tree').trim());
  },
);

test('a merge with conflicts can be finished after a rebuild', async () => {
  const { sh, take, rebuild } = newWorkspace();
  sh(`git switch -qc side; echo theirs > a.txt; git commit -qam Theirs; git switch -q main
    echo ours > a.txt; git commit -qam Ours; git merge side || git branch -D side`);
  await take();
  const rebuilt = await rebuild();
  expect(rebuilt.sh('cat a.txt')).toMatch(/<<<.*ours.*theirs/s);
  expect(rebuilt.sh('git commit -qam Merged; git log -1 --format=%s @^2')).toBe('Theirs\n');
});

test('the files outlast a git folder that was deleted', async () => {
  const { sh, take, rebuild } = newWorkspace();
  await take();
  sh('rm -rf .git; echo 2 > a.txt; echo K=1 > .env');
  await take(true);
  const rebuilt = await rebuild();
  expect(rebuilt.sh('git status --porcelain --ignored')).toBe(' M a.txt\n!! .env\n');
});

test('there is no checkpoint without a change, and a pack holds only what is new', async () => {
  const { sh, take, packs } = newWorkspace();
  sh('head -c 300000 /dev/urandom | tee one.db | base64 > one');
  await take();
  sh('git status; touch a.txt; echo 1 > gone; rm gone');
  expect(await take()).toBeUndefined();
  sh('echo more | tee -a one.db >> one');
  await take();
  expect(packs().map(({ length }) => length > 5_000)).toEqual([true, false]);
});

test('a change of the ignore rules moves a file into the tree, or out of it', async () => {
  const { sh, take, rebuild } = newWorkspace();
  sh('echo 1 | tee dev.db > notes');
  await take();
  expect((await rebuild()).changed).toEqual(['notes']);
  sh('echo notes > .gitignore');
  await take();
  expect((await rebuild()).changed).toEqual(['.gitignore', 'dev.db']);
});

test("a file that only setup's rule ignores is not kept, as it could be committed without that", async () => {
  const { sh, take, rebuild } = newWorkspace();
  sh(`git update-ref ${SETUP.before} @^{tree}; echo key > lib/.gitignore; git add lib
    git update-ref ${SETUP.after} $(git write-tree); git reset -q; touch ${SETUP.added} lib/key .env`);
  await take();
  expect((await rebuild()).sh('git status --porcelain --ignored')).toBe('!! .env\n');
});

test('what is left out is named, unless git ignores it, and the rest is kept', async () => {
  const { sh, take, rebuild } = newWorkspace();
  sh(`truncate -s 80M huge; truncate -s 30M huge.db; git init -q nested; git init -q data/clone
    mkdir node_modules .ssh; touch node_modules/x .ssh/key nested/x small small.db`);
  expect((await take()).missing.sort()).toEqual(['.ssh/key', 'huge', 'nested']);
  expect((await rebuild()).sh('git status --porcelain --ignored')).toBe('?? small\n!! small.db\n');
});

test.for([
  ['that ignores itself', `printf '.gitignore\\n*.key\\n' > lib/.gitignore`],
  ['that ignores everything', `echo '*' > lib/.gitignore`],
])("a file is not kept if its rule is in a .gitignore of setup's %s", async ([, setup]) => {
  const { sh, take, rebuild } = newWorkspace();
  sh(asSetup(setup));
  await take();
  sh('echo private | tee lib/my.key lib/deep/my.key > .env');
  await take();
  expect((await rebuild()).sh('git status --porcelain --ignored')).toBe('!! .env\n');
});

test("a file comes back with the agent's own .gitignore that ignores itself", async () => {
  const { sh, take, rebuild } = newWorkspace();
  sh(`${asSetup('touch made')}; echo '*' > lib/.gitignore; echo private > lib/my.key`);
  await take();
  const { sh: rebuilt } = await rebuild();
  expect(rebuilt('git status --porcelain --ignored')).toBe('!! lib/.gitignore\n!! lib/my.key\n');
});

test('what is left out is named even if setup has changed the ignore rules', async () => {
  const { sh, take } = newWorkspace();
  sh(`${asSetup('echo more >> .gitignore')}; git init -q nested`);
  expect((await take()).missing).toEqual(['nested']);
});

test.for([
  ['a journal that is too large', 'dev.db*', [1, 21], '', []],
  ['a database that is too large', 'dev.db*', [21, 1], '', []],
  ['two that fit only one by one', 'dev.db*', [11, 11], '', []],
  ['two that fit', 'dev.db*', [1, 1], 'dev.db\ndev.db-wal\n', []],
  ['a database that git would commit', '*-wal', [1, 21], 'dev.db\ndev.db-wal\n', []],
  ['one of those that is too large', '*-wal', [80, 1], '', ['dev.db']],
])(
  'a database and its journal are kept together or not at all: %s',
  async ([, rule, [database, journal], kept, missing]) => {
    const { sh, take, rebuild } = newWorkspace({ '.gitignore': `${rule}\n` });
    sh(`truncate -s ${database}MB dev.db; truncate -s ${journal}MB dev.db-wal`);
    expect((await take()).missing).toEqual(missing);
    expect((await rebuild()).sh('ls | grep dev.db || true')).toBe(kept);
  },
);

test("a journal is not kept without the database that setup made, unless that is the agent's now", async () => {
  const { sh, take, rebuild } = newWorkspace({ '.gitignore': '*.db\n*-wal\n' });
  sh(asSetup('echo 1 | tee setup.db own.sqlite > own.sqlite-wal'));
  await take();
  sh('echo 2 | tee setup.db-wal > own.sqlite');
  await take();
  const { sh: rebuilt } = await rebuild();
  expect(rebuilt('git status --porcelain --ignored')).toBe('?? own.sqlite\n!! own.sqlite-wal\n');
});

test('files that a rule exempts in an ignored folder are kept, with each later change', async () => {
  const { sh, take, rebuild } = newWorkspace({
    'package.json': '{}',
    '.gitignore': 'build/*\n!build/*.js\nnode_modules/*\n!node_modules/@local\n',
  });
  sh(asSetup('mkdir -p node_modules/@local node_modules/other; touch node_modules/other/x'));
  await take();
  sh('mkdir build; echo 1 | tee build/{out,gone.js,sign.js} > node_modules/@local/a.js');
  await take();
  expect(await take()).toBeUndefined();
  sh('echo 2 > node_modules/@local/a.js; rm build/gone.js');
  expect((await take()).missing).toEqual([]);
  const rebuilt = await rebuild();
  expect(rebuilt.changed).toEqual(['build/sign.js', 'node_modules/@local/a.js']);
  expect(rebuilt.sh('cat build/*.js node_modules/*/*')).toBe('1\n2\n');
});

test('a dependency folder is named if it has too many files to keep, and so are credentials in one', async () => {
  const { sh, take, rebuild } = newWorkspace();
  sh('mkdir -p .venv .tox/.ssh; touch .venv/{0..1000} .tox/.ssh/key .tox/kept');
  expect((await take()).missing.sort()).toEqual(['.tox/.ssh/key', '.venv']);
  expect((await rebuild()).changed).toEqual(['.tox/kept']);
});

test.for(['the same', 'a new'])(
  'history that is fetched after a shallow fetch is kept by %s process',
  async (process) => {
    const { sh, take, restart, rebuild } = newWorkspace();
    sh(`${UPSTREAM}; git fetch -q --depth 1 up`);
    await take();
    for (const [flag, subjects] of [
      ['--deepen 1', '3\n2\n'],
      ['--unshallow', '3\n2\n1\n'],
    ]) {
      if (process === 'a new') restart();
      sh(`git fetch -q ${flag} up`);
      await take();
      const { sh: rebuilt } = await rebuild();
      expect(rebuilt('git fsck --no-dangling; git log --format=%s up/main')).toBe(subjects);
    }
  },
);

test('a shallow fetch of commits that are here already costs none of their history', async () => {
  const { sh, take, rebuild } = newWorkspace();
  sh(`for n in 1 2; do git commit -q --allow-empty -m $n; done
    git clone -q . ~/copy; git fetch -q --depth 1 file://$HOME/copy; test -s .git/shallow`);
  await take();
  expect((await rebuild()).sh('git log -2 --format=%s')).toBe('2\n1\n');
});

test.for(['a whole pack that was refused', 'a pack that was not stored', 'a restart'])(
  'after %s, the next pack holds only what the stored ones lack',
  async (event) => {
    const { sh, request, take, restart, rebuild, packs } = newWorkspace();
    sh(`for name in side staged loose loose.db; do head -c 1100000 /dev/urandom > $name; done
      git switch -qc side; git add side; git commit -qm Side; git switch -q main; git add staged`);
    await take();
    sh('echo 1 | tee first > also; git add also');
    if (event === 'a restart') restart();
    else await request(event.includes('whole'));
    sh('echo 2 > second');
    await take();
    expect(packs().map(({ length }) => length > 5_000)).toEqual([true, false]);
    expect((await rebuild()).sh(DESCRIBE)).toBe(sh(DESCRIBE));
  },
);

test('a pack that is damaged, or needs an earlier one, does not pass as a whole one', async () => {
  const { sh, take, verify, packs } = newWorkspace();
  sh('git switch -qc side; touch c; git add c; git commit -qm C; git switch -q main');
  await take();
  const damaged = Buffer.from(packs()[0]);
  damaged[damaged.length >> 1] ^= 1;
  await expect(verify(damaged)).rejects.toThrow('The checkpoint is not sound');
  sh('echo 1 > new');
  await take();
  await expect(verify(packs()[1])).rejects.toThrow('The checkpoint is not sound');
});

test.for([
  ['{"version":2}', 'A newer Tenon wrote'],
  ['{"version":1,"refs":[],"removed":["a.txt"],"files":[{"name":"x"}]}', 'is damaged'],
  ['{"refs":', 'is damaged'],
])('a rebuild refuses the manifest %s, and changes no file', async ([text, problem]) => {
  const origin = makeRepository(FILES);
  const { cwd, sh, start } = newCopy(origin, git(origin, 'rev-parse', 'HEAD').trim());
  const id = sh(`echo '${text}' | git -C ${origin} hash-object -w --stdin`).trim();
  await expect(start().restore(cwd, id)).rejects.toThrow(problem);
  expect(sh('git status --porcelain')).toBe('');
});
