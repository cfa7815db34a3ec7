// Undo gives back the very bytes, names and modes, however they were changed.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { PRUNE } from '../../../test/fixtures/snapshots-git.js';
import {
  contentsOf,
  expectRoundTrip,
  modesOf,
  pathsOf,
  undoProjectAt,
  undoProjectWith,
} from '../../../test/fixtures/undo-project.js';
import { git, makeFolder, makeRepository } from '../../../test/support/folders.js';
import { requireProgram } from '../../../test/support/programs.js';

const numbered = (count, nameOf, contentOf = String) =>
  Object.fromEntries(Array.from({ length: count }, (_, it) => [nameOf(it), contentOf(it)]));

test('no attribute, filter or setting of git converts a byte or starts a program', async () => {
  const marker = join(makeFolder(), 'ran');
  const home = makeFolder({ '.gitconfig': '[core]\nautocrlf = true\n' });
  const project = undoProjectAt(makeRepository(), { env: { ...process.env, HOME: home } });
  project.user(`
    printf '* text=auto eol=crlf filter=up ident\\n*.16 working-tree-encoding=UTF-16\\n' > .gitattributes
    git config filter.up.clean 'touch ${marker}; tr a-z A-Z'
    git config filter.up.smudge 'touch ${marker}; tr a-z A-Z'
    git config core.fsmonitor 'touch ${marker}'
    printf 'a\\r\\nb\\nc\\r' > mixed.txt; printf 'a\\n$Id: x $\\n' > id.txt
    printf '\\377\\376a\\0' > wide.16; printf '\\0\\1\\377\\r\\n' > binary.txt; : > empty.txt`);
  await expectRoundTrip(project, `printf 'x\\r\\ny\\n' | tee -a *.txt wide.16`);
  expect(existsSync(marker)).toBe(false);
});

test('taking back a commit starts no hook, filter or monitor of the repository', async () => {
  const marker = join(makeFolder(), 'ran');
  const project = undoProjectAt(makeRepository({ a: 'A', '.gitattributes': '* filter=up\n' }));
  const start = project.user('git rev-parse HEAD');
  await project.command('echo x > a; git commit -qam Agent');
  project.user(`
    touch b; git add b; git pack-refs --all; mkdir -p .git/hooks
    for hook in reference-transaction post-index-change post-checkout; do
      printf '#!/bin/sh\\ntouch ${marker}\\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
    done
    for key in filter.up.clean filter.up.smudge core.fsmonitor; do
      git config $key 'touch ${marker}; cat'
    done`);
  await project.undo();
  expect(existsSync(marker)).toBe(false);
  expect(project.user('git rev-parse HEAD')).toBe(start);
});

// With this many clean files, the first snapshot takes their content from git's objects.
describe('among many committed files', () => {
  const MANY = numbered(
    60,
    (index) => `src/${index}.txt`,
    (index) => `line ${index}\r\n$Id$\r\n`,
  );
  /** The files are dated back, so that git has no doubt that they are clean. */
  const COMMIT = 'touch -t 202001010000 src/*; git add -A; git commit -qm Many';
  const UPPER = `git config filter.up.clean 'tr a-z A-Z'`;

  test.each([
    ['nothing converts them', COMMIT],
    ['autocrlf converts them', `git config core.autocrlf true; ${COMMIT}`],
    ['autocrlf converted them once', COMMIT.replace('git add', 'git -c core.autocrlf=true add')],
    ['an attribute converts them', `echo '*.txt text' > src/.gitattributes; ${COMMIT}`],
    ['a filter keeps their size', `${UPPER}; echo '*.txt filter=up' > .gitattributes; ${COMMIT}`],
    [
      "git's private attributes name a filter",
      `${UPPER}; echo '* filter=up' > .git/info/attributes; ${COMMIT}`,
    ],
    [
      'ident expands them',
      `echo '*.txt ident' > .gitattributes; ${COMMIT}; rm -r src; git checkout -q .`,
    ],
    [
      'git is told to assume that they are unchanged',
      `${COMMIT}; git update-index --assume-unchanged src/1.txt
       git update-index --skip-worktree src/2.txt; echo mine | tee src/[12].txt`,
    ],
    [
      'some are edited, staged or only announced',
      `${COMMIT}; echo mine | tee src/[12].txt src/new; git add src/2.txt; git add -N src/new`,
    ],
    ['some have private modes', `chmod 600 src/1.txt; chmod 700 src/2.txt; ${COMMIT}`],
    ['an object is replaced', `${COMMIT}; git replace $(git rev-parse :src/1.txt :src/2.txt)`],
  ])('the bytes on disk come back when %s', async (_when, setUp) => {
    const project = undoProjectAt(makeRepository());
    project.user(`cp -R ${makeFolder(MANY)}/src .; ${setUp}`);
    await expectRoundTrip(project, 'rm -rf src', () => [project.files(), modesOf(project.root)]);
  });

  test.each([
    ['removes the repository', 'rm -rf .git src'],
    ['empties its objects', 'find .git/objects -type f -exec cp -f /dev/null {} \\; ; rm -r src'],
    ['prunes them', `git rm -qr src; git commit -q --amend --allow-empty -m None; ${PRUNE}`],
  ])('they come back when the command also %s', async (_what, script) => {
    const project = undoProjectAt(makeRepository());
    project.user(`cp -R ${makeFolder(MANY)}/src .; ${COMMIT}`);
    await expectRoundTrip(project, script);
  });

  test('they come back after the user has removed the repository', async () => {
    const project = undoProjectAt(makeRepository(MANY));
    const before = project.files();
    await project.command('rm -r src');
    project.user('rm -rf .git');
    await project.restart();
    await project.undo();
    expect(project.files()).toEqual(before);
  });
});

test('odd names come back', async () => {
  const names = ['a b', '-rf', 'line\nbreak', 'tab\t', '"q"', '*', ':(top)x', 'back\\slash', 'é☃'];
  const more = ['git~1', '.git ', '.gitmodules', 'x'.repeat(255), 'ü/ü', 'constructor'];
  const project = undoProjectWith(Object.fromEntries([...names, ...more].map((it) => [it, it])));
  if (process.platform === 'linux') project.user(`mkdir $'\\xff'; echo x > $'\\xff/\\xfe'`);
  await expectRoundTrip(project, 'find . -type f -exec sh -c \'echo x >> "$0"\' {} \\;');
  await expectRoundTrip(project, 'find . -mindepth 1 -delete');
});

test("files named like git's temporary ones come back in a project below app.git", async () => {
  const top = makeFolder({ 'app.git/main/yarn.lock': 'L', 'app.git/main/src/tmp_data.py': 'D' });
  await expectRoundTrip(undoProjectAt(join(top, 'app.git/main')), 'rm yarn.lock src/tmp_data.py');
});

test('links are recorded as links, and any kind of entry may become any other', async () => {
  const outside = undoProjectWith({ kept: 'K' });
  const project = undoProjectWith({ file: 'F', 'folder/in': 'I', 'linked/in': 'L', plain: 'P' });
  project.user(`ln -s file link; ln -s nowhere broken; ln -s ${outside.root} out`);
  await expectRoundTrip(
    project,
    `rm -r file folder linked plain link broken out
     mkdir file out; echo x | tee file/in out/kept folder link
     ln -s ${outside.root} linked; ln -s folder plain; ln -s other broken`,
  );
  expect(outside.files()).toEqual({ kept: 'K' });
});

test('hundreds of files at once come back', async () => {
  await expectRoundTrip(undoProjectWith(numbered(250, (it) => `d${it % 5}/${it}`)), 'rm -r d?');
});

test('a change is seen after more events than the kernel queues for a watcher', async () => {
  const project = undoProjectWith({
    'busy/a': '',
    'busy/b': '',
    'quiet/edited': 'E',
    'quiet/gone': 'G',
  });
  await project.command('true');
  await expectRoundTrip(
    project,
    `for i in {1..20000}; do echo >> busy/a; echo >> busy/b; done
     echo x | tee quiet/edited quiet/new; rm quiet/gone`,
  );
});

test.runIf(process.env.TENON_TEST_ALL)(
  '21,000 files that one command changed come back',
  async () => {
    const project = undoProjectWith(numbered(21_000, (it) => `d${it % 50}/${it}`));
    await project.command('true');
    const state = () => JSON.stringify(project.files());
    await expectRoundTrip(project, 'for file in */*; do echo x >> $file; done', state);
  },
);

describe('after an earlier command, a change is seen when it', () => {
  const MMAP_WRITE = 'import mmap; f = open("a", "r+b"); mmap.mmap(f.fileno(), 0)[0] = 88';

  async function watched() {
    const project = undoProjectWith({ a: 'A', b: 'B', 'one/deep/c': 'C', 'two/deep/c': 'D' });
    project.user('ln b one/same-as-b');
    await project.command('true');
    return project;
  }

  test.each([
    ['keeps the size', 'printf X > a'],
    ['keeps the size and the time', 'cp -p a time; printf X > a; touch -r time a; rm time'],
    ['copies an older file with its time', 'cp -p b a'],
    ['writes through a hard link', 'printf X > b'],
    ['writes through a hard link that it removes', 'ln a link; printf X > link; rm link'],
    ['swaps two folders', 'mv one x; mv two one; mv x two'],
    ['moves a folder and edits deep in it', 'mv two moved; printf X > moved/deep/c'],
    ['makes a folder again', 'rm -r two; mkdir -p two/deep; printf X > two/deep/c'],
  ])('%s', async (_what, script) => {
    await expectRoundTrip(await watched(), script);
  });

  test('is written through mmap', async (context) => {
    requireProgram(context, 'python3', '-c', 'import mmap');
    await expectRoundTrip(await watched(), `python3 -c '${MMAP_WRITE}'`);
  });

  test("follows the user's write through mmap, which is what undo goes back to", async (context) => {
    requireProgram(context, 'python3', '-c', 'import mmap');
    const project = await watched();
    project.user(`python3 -c '${MMAP_WRITE}'`);
    await expectRoundTrip(project, 'rm a');
  });

  test.each([
    ['moved', 'mv two moved', 'moved'],
    ['made again', 'rm -r two; mkdir -p two/deep; touch two/deep/c', 'two'],
    ['moved out and back', 'mv two "$TMPDIR/away$$"; mv "$TMPDIR/away$$" two', 'two'],
  ])('is in a folder that the user has %s', async (_how, script, folder) => {
    const project = await watched();
    project.user(script);
    await project.command('true');
    await expectRoundTrip(project, `printf X > ${folder}/deep/c`);
  });

  test('is in a folder that has long been quiet', async () => {
    const project = await watched();
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000, shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());
    // A change within one tick of the file system's clock is what the real wait is there for.
    await sleep(20);
    await project.restart();
    await project.command('true');
    await project.restart();
    await project.script('echo x | tee two/deep/c two/deep/new');
    // With the clock ahead, a new file seems older than its operation, and is uncertain.
    const { files } = await project.undo({ force: true });
    expect(pathsOf(files)).toEqual(['two/deep/c', 'two/deep/new']);
  });
});

test("modes come back, and the user's later chmod stays", async () => {
  const modes = { tool: '755', plain: '644', secret: '600', fixed: '444', own: '700' };
  const project = undoProjectWith({ 'own/in': 'I', edited: 'E' });
  project.user('touch tool plain secret fixed');
  for (const [path, mode] of Object.entries(modes)) project.user(`chmod ${mode} ${path}`);
  await project.command('chmod -x tool; chmod +x plain; rm -rf secret fixed own; echo > edited');
  project.user('chmod 640 edited');
  await project.undo();
  expect(modesOf(project.root)).toMatchObject({ ...modes, edited: '640' });
});

test('a chmod alone is undone, of a file or a folder', async () => {
  const project = undoProjectWith({ secret: 'S', shared: 'S', 'own/in': 'I' });
  project.user('chmod 600 secret; chmod 664 shared; chmod 700 own');
  await expectRoundTrip(project, 'chmod 644 secret shared; chmod 755 own', () =>
    modesOf(project.root),
  );
});

describe('when a run changes only files, the git folders', () => {
  test('stay the same in a repository with a submodule and a nested repository', async () => {
    const project = undoProjectAt(makeRepository({ a: 'A' }));
    project.user(`git submodule --quiet add ${makeRepository({ s: 'S' })} sub`);
    project.user('git init -q nested; echo N > nested/n; echo staged > a; git add a; touch a');
    const state = () => [
      ...['.git', 'nested/.git'].map((folder) => contentsOf(join(project.root, folder))),
      project.user('cat sub/.git'),
    ];
    const before = state();
    await expectRoundTrip(project, 'echo x | tee a sub/s sub/new nested/new; rm nested/n');
    expect(state()).toEqual(before);
  });

  test("stay the same in a linked worktree, even with git's variables pointing at them", async () => {
    const main = makeRepository({ a: 'A' });
    const root = join(makeFolder(), 'linked');
    git(main, 'worktree', 'add', '--quiet', root);
    const folder = join(main, '.git');
    const env = {
      ...process.env,
      GIT_DIR: folder,
      GIT_INDEX_FILE: join(folder, 'index'),
      GIT_OBJECT_DIRECTORY: join(folder, 'objects'),
    };
    const before = contentsOf(folder);
    await expectRoundTrip(undoProjectAt(root, { env }), 'echo x | tee a b');
    expect(contentsOf(folder)).toEqual(before);
  });

  test('need not be sound', async () => {
    const project = undoProjectAt(makeRepository({ a: 'A' }));
    project.user('echo junk | tee .git/HEAD .git/index');
    await expectRoundTrip(project, 'echo x > a');
  });
});

test('edits of one file by two sub-agents at once are both taken back', async () => {
  const project = undoProjectWith({ f: 'a\nb\n' });
  const path = join(project.root, 'f');
  let second = null;
  await project.record([path], async () => {
    writeFileSync(path, 'A\nb\n');
    second = project.write('f', 'A\nB\n');
    await Promise.race([second, sleep(200)]);
  });
  await second;
  expect((await project.undo()).conflicts).toEqual([]);
  expect(readFileSync(path, 'utf8')).toBe('a\nb\n');
});
