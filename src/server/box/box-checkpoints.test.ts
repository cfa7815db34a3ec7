// What a checkpoint brings back, in a repository that has only the base and the packs.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { git, makeFolder, makeRepository } from '../../../test/support/folders.js';
import { SETUP } from '../../workspace/snapshots/unstaged.js';
import { BoxCheckpoints } from './box-checkpoints.js';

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

/** A working copy that borrows its objects, as in a thread's jail. */
function newCopy(lender, base) {
  const [cwd, home] = [makeFolder(), makeFolder()];
  const env = { PATH: process.env.PATH, HOME: home, ...Object.fromEntries(WHO) };
  const sh = (script) => execFileSync('bash', ['-ec', script], { cwd, env }).toString('latin1');
  const borrowed = [join(lender, '.git/objects')];
  sh(`git init -qb main; echo ${borrowed} > .git/objects/info/alternates`);
  sh(`git reset -q --hard ${base}`);
  return { cwd, sh, checkpoints: new BoxCheckpoints({ cwd, home, borrowed }, env) };
}

function newWorkspace() {
  const origin = makeRepository(FILES);
  const base = git(origin, 'rev-parse', 'HEAD').trim();
  const { cwd, sh, checkpoints } = newCopy(origin, base);
  const file = join(makeFolder(), 'pack');
  let [packs, last] = [[], undefined];

  async function take(isWhole = false) {
    const taken = await checkpoints.take({
      folder: cwd,
      base,
      tip: base,
      others: [],
      file,
      isWhole,
    });
    if (taken) [packs, last] = [[...(taken.isWhole ? [] : packs), readFileSync(file)], taken];
    return taken;
  }
  async function rebuild() {
    const lender = makeFolder();
    git(lender, 'clone', '--quiet', origin, '.');
    for (const input of packs)
      execFileSync('git', ['unpack-objects', '-q'], { cwd: lender, input });
    const copy = newCopy(lender, base);
    copy.sh(`git read-tree -u --reset ${last.staged}`);
    await copy.checkpoints.restore(copy.cwd, last.manifest);
    const changed = git(lender, 'diff-tree', '-r', '--name-only', base, last.tree);
    return { sh: copy.sh, changed: changed.split('\n').slice(0, -1) };
  }
  return { sh, take, rebuild, packs: () => packs };
}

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
];

test.for(CHANGES)(
  'a rebuild brings back %s, and the tree is what git would commit',
  async ([, change]) => {
    const { sh, take, rebuild } = newWorkspace();
    await take();
    sh(change);
    const { tree, missing, isWhole } = await take();
    expect([missing, isWhole]).toEqual([[], false]);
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
