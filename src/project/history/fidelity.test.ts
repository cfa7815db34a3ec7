// Undo gives back the very bytes, names and modes, and git's own files never change.
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  contentsOf,
  historyOf,
  historyWith,
  pathsOf,
} from '../../../test/fixtures/history-project.js';
import { git, makeFolder, makeRepository } from '../../../test/support/folders.js';

/** Runs the command as the agent, and checks both ways. Leaves it undone. */
async function expectRoundTrip(project, script) {
  const before = project.files();
  expect((await project.command(script)).warnings).toEqual([]);
  const after = project.files();
  expect(after).not.toEqual(before);
  expect(await project.undo()).toMatchObject({ conflicts: [], uncovered: [] });
  expect(project.files()).toEqual(before);
  await project.redo();
  expect(project.files()).toEqual(after);
  await project.undo();
}

const modeOf = ({ root }, path) => (statSync(join(root, path)).mode & 0o777).toString(8);

test('no attribute, filter or setting of git converts a byte or starts a program', async () => {
  const marker = join(makeFolder(), 'ran');
  const home = makeFolder({ '.gitconfig': '[core]\nautocrlf = true\n' });
  const project = historyOf(makeRepository(), { env: { ...process.env, HOME: home } });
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

test('odd names come back', async () => {
  const names = ['a b', '-rf', 'line\nbreak', 'tab\t', '"q"', '*', ':(top)x', 'back\\slash', 'é☃'];
  const more = ['git~1', '.git ', '.gitmodules', 'x'.repeat(255), 'ü/ü'];
  const project = historyWith(Object.fromEntries([...names, ...more].map((it) => [it, it])));
  if (process.platform === 'linux') project.user(`mkdir $'\\xff'; echo x > $'\\xff/\\xfe'`);
  await expectRoundTrip(project, 'find . -mindepth 1 -delete');
});

test('links are recorded as links, and any kind of entry may become any other', async () => {
  const outside = historyWith({ kept: 'K' });
  const project = historyWith({ file: 'F', 'folder/in': 'I', 'linked/in': 'L', plain: 'P' });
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
  const files = Array.from({ length: 250 }, (_, index) => [`d${index % 5}/${index}`, `${index}`]);
  await expectRoundTrip(historyWith(Object.fromEntries(files)), 'rm -r d?');
});

test('an edit that keeps the size, straight after a snapshot, is seen', async () => {
  await expectRoundTrip(historyWith({ a: 'A' }), 'printf B > a');
});

test("modes come back, and the user's later chmod stays", async () => {
  const modes = { tool: '755', plain: '644', secret: '600', fixed: '444', own: '700' };
  const project = historyWith({ 'own/in': 'I', edited: 'E' });
  project.user('touch tool plain secret fixed');
  for (const [path, mode] of Object.entries(modes)) project.user(`chmod ${mode} ${path}`);
  await project.command('chmod -x tool; chmod +x plain; rm -rf secret fixed own; echo > edited');
  project.user('chmod 640 edited');
  await project.undo();
  for (const [path, mode] of Object.entries({ ...modes, edited: '640' })) {
    expect(`${path} ${modeOf(project, path)}`).toBe(`${path} ${mode}`);
  }
});

describe("the user's git folders", () => {
  test('stay the same in a repository with a submodule and a nested repository', async () => {
    const root = makeRepository({ a: 'A' });
    const library = makeRepository({ s: 'S', '.gitignore': 'out\n' });
    git(root, '-c', 'protocol.file.allow=always', 'submodule', '--quiet', 'add', library, 'sub');
    const project = historyOf(root);
    project.user('git init -q nested; echo N > nested/n; echo staged > a; git add a; touch a');
    const state = () => [
      ...['.git', 'nested/.git'].map((folder) => contentsOf(join(root, folder))),
      project.user('cat sub/.git'),
    ];
    const before = state();
    await expectRoundTrip(project, 'echo x | tee a sub/s sub/new nested/new; rm nested/n');
    expect(state()).toEqual(before);
    await project.command('echo x > sub/out', { runId: 'next' });
    expect(pathsOf((await project.undo()).uncovered)).toEqual(['sub/out']);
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
    await expectRoundTrip(historyOf(root, { env }), 'echo x | tee a b');
    expect(contentsOf(folder)).toEqual(before);
  });

  test("keep the agent's commit, which is named", async () => {
    const project = historyOf(makeRepository({ a: 'A' }));
    await project.command('echo x > a; git commit -qam Agent');
    const committed = contentsOf(join(project.root, '.git'));
    expect((await project.undo()).uncovered).toEqual([
      { path: '.git', reason: expect.stringContaining('commit') },
    ]);
    expect(project.files()).toEqual({ a: 'A' });
    expect(contentsOf(join(project.root, '.git'))).toEqual(committed);
  });

  test('need not be sound', async () => {
    const project = historyOf(makeRepository({ a: 'A' }));
    project.user('echo junk | tee .git/HEAD .git/index');
    await expectRoundTrip(project, 'echo x > a');
  });
});
