// Undo takes back what the agent did to git, and keeps what the user has done to it since.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { askGit, gitStateOf, PRUNE } from '../../../test/fixtures/snapshots-git.js';
import {
  bash,
  expectRoundTrip,
  setLimits,
  undoProjectAt,
  undoProjectWith,
} from '../../../test/fixtures/undo-project.js';
import { eventually } from '../../../test/support/command.js';
import { makeFolder, makeRepository } from '../../../test/support/folders.js';

/** Two branches that conflict, tags, two stashes, and staged, unstaged and untracked work. */
const LIVED_IN = `
  echo A > a; echo B > b; echo C > c; echo .env > .gitignore; git add -A; git commit -qm Start
  git switch -qc wip; echo wip | tee a w; git add -A; git commit -qm Wip
  git switch -q main; echo main > a; git commit -qam Main; git tag light; git tag -am Tag v1
  echo one > b; git stash -q; echo two > b; git stash -q
  echo staged > c; git add c; echo unstaged >> c; echo U > untracked; echo KEY=1 > .env`;

const templates = new Map();

function livedIn(init = '') {
  if (!templates.has(init)) {
    templates.set(init, makeFolder());
    bash(templates.get(init), `git init -q --template= ${init}; ${LIVED_IN}`);
  }
  const project = undoProjectWith();
  project.user(`cp -R ${templates.get(init)}/. .; git status`);
  return project;
}

const stateOf = (project) => () => ({ files: project.files(), git: project.git() });
const commitOf = (project, name) => project.user(`git rev-parse ${name}`).trim();
const subjectsOf = (project, name) => askGit(project.root, 'log', '--format=%s', name);
const stashesOf = (project) => askGit(project.root, 'stash', 'list', '--format=%H');

const COMMIT = 'echo agent | tee a new; git add a new; git commit -qm Agent a new';
const DESTROY = `git reset -q --hard HEAD~; git branch -qD wip; git tag -d light v1; git stash clear`;

test.each([
  ['a commit', COMMIT],
  ['an amended commit', 'git commit -q --amend -am Amended'],
  ['staging', 'git add -A'],
  ['a hard reset over staged work', 'git reset -q --hard HEAD~'],
  ['git clean', 'git clean -qfdx'],
  ['a deleted branch', 'git branch -qD wip'],
  ['a deleted branch that was packed', 'git pack-refs --all; git branch -qD wip'],
  ['a branch with the name of a temporary file', 'git branch tmp_fix'],
  ['a renamed branch', 'git branch -m main trunk'],
  ['a branch in place of a folder of branches', 'git branch -m wip wip/one'],
  ['tags that were made, moved and deleted', 'git tag new; git tag -f light wip; git tag -d v1'],
  ['a new stash', 'git stash -qu'],
  ['a dropped stash', "git stash drop -q 'stash@{1}'"],
  ['a popped stash', 'git stash pop -q'],
  ['cleared stashes', 'git stash clear'],
  ['a switch of branch', 'git switch -q wip'],
  ['a new branch with a commit', `git switch -qc agent; ${COMMIT}`],
  ['a detached HEAD with a commit', `git switch -q --detach wip; ${COMMIT}`],
  ['a merge left half done', 'git reset -q --hard; ! git merge wip'],
  ['a rebase left half done', 'git reset -q --hard; ! git rebase wip'],
  ['a finished rebase', 'git reset -q --hard; git rebase -q -X theirs wip'],
  ['a changed upstream', 'git branch -q --set-upstream-to wip'],
  ['pruning what it deleted', `${DESTROY}; ${PRUNE}`],
  ['rm -rf .git', 'rm -rf .git'],
  ['removing everything', 'find . -mindepth 1 -delete'],
  [
    'a new repository in place of the old',
    'rm -rf .git; git init -q; git add a; git commit -qm New',
  ],
  ['a moved .git', 'mv .git old-git'],
  ['a damaged HEAD and index', 'echo junk | tee .git/HEAD .git/index'],
])('%s is undone and redone', async (_what, script) => {
  const project = livedIn();
  await expectRoundTrip(project, script, stateOf(project));
});

test.each([
  ['loose objects', 'true'],
  ['packs', 'git gc -q'],
])('%s that the agent emptied in place come back', async (_what, setUp) => {
  const project = livedIn();
  project.user(setUp);
  const before = stateOf(project)();
  await project.command('for f in .git/objects/*/*; do chmod u+w $f; : > $f; done');
  expect(project.git().damage).not.toEqual([]);
  await project.undo();
  expect(stateOf(project)()).toEqual(before);
});

test('a packed repository comes back after rm -rf .git, with its settings and hooks', async () => {
  const project = livedIn();
  project.user('git gc -q; git remote add origin ../x; mkdir .git/hooks; echo x > .git/hooks/mine');
  const before = [project.git(), project.user('git reflog; cat .git/config .git/hooks/mine')];
  await expectRoundTrip(project, 'rm -rf .git', stateOf(project));
  expect([project.git(), project.user('git reflog; cat .git/config .git/hooks/mine')]).toEqual(
    before,
  );
});

test("the user's half-done merge comes back after the agent aborted it", async () => {
  const project = livedIn();
  project.user('git reset -q --hard; ! git merge wip');
  await expectRoundTrip(project, 'git merge --abort', stateOf(project));
});

test('objects that were stored as hard links become copies when Tenon is idle', async () => {
  setLimits({ linkedObjects: 1 });
  const project = livedIn();
  await project.command('true', { runId: 'earlier' });
  await eventually(() => expect(project.user('find .git/objects -type f -links +1')).toBe(''));
  const before = stateOf(project)();
  await project.command('for f in .git/objects/*/* a; do chmod u+w $f; : > $f; done');
  await project.undo();
  expect(stateOf(project)()).toEqual(before);
});

test('a repository that the agent made is removed', async () => {
  const project = undoProjectWith({ a: 'A' });
  await expectRoundTrip(project, 'git init -q; git add a; git commit -qm New', stateOf(project));
});

test('a repository that the agent made and removed again is not mentioned', async () => {
  const project = undoProjectWith();
  await project.command('git init -q; touch a');
  await project.command('rm -rf .git');
  expect(await project.undo()).toMatchObject({ files: [{ path: 'a' }], git: [], uncovered: [] });
});

test('a removed repository comes back though the user repacked it during the run', async () => {
  const project = livedIn();
  await project.command(`git branch -qD wip; ${COMMIT}; git switch -qc agent`);
  project.user('git gc -q --prune=now');
  const { refs, head } = project.git();
  await project.command('git tag -d v1; rm -rf .git');
  expect(await project.undo()).toMatchObject({
    conflicts: [],
    uncovered: [{ path: '.git', reason: expect.stringContaining('used during the run') }],
  });
  expect(project.git()).toMatchObject({ refs, head, damage: [] });
});

test("a removed repository comes back with the agent's commit that the user's branch needs", async () => {
  const project = livedIn();
  await project.command(COMMIT);
  project.user('git branch mine');
  await project.command('rm -rf .git');
  await project.undo();
  expect(subjectsOf(project, 'mine')).toEqual(['Agent', 'Main', 'Start']);
  expect(project.git().damage).toEqual([]);
});

test('a repository that the user has since made unreadable stays, with all its objects', async () => {
  const project = livedIn();
  await project.command(COMMIT);
  project.user('git branch mine; cp .git/config .git/sound; echo "[oops" >> .git/config');
  const { uncovered } = await project.undo();
  expect(uncovered).toEqual([{ path: '.git', reason: expect.stringContaining('cannot read') }]);
  project.user('mv .git/sound .git/config');
  expect(subjectsOf(project, 'mine')).toEqual(['Agent', 'Main', 'Start']);
});

test('a repository that the agent made stays if the user has made a commit on no branch', async () => {
  const project = undoProjectWith({ a: 'A' });
  await project.command('git init -qb main; git add a; git commit -qm Agent');
  project.user('git switch -qd; git commit -q --allow-empty -m Mine; git switch -q main');
  await project.undo();
  expect(subjectsOf(project, 'HEAD@{1}')).toEqual(['Mine', 'Agent']);
});

test('a repository that the agent made stays once the user has committed to it', async () => {
  const project = undoProjectWith({ a: 'A' });
  await project.command('git init -q; git add a; git commit -qm Agent');
  project.user('touch mine; git add mine; git commit -qm Mine');
  await project.undo();
  expect(subjectsOf(project, 'HEAD')).toEqual(['Mine', 'Agent']);
  expect(project.git().damage).toEqual([]);
});

test('a repository that the user made after the agent removed the old one keeps its commit', async () => {
  const project = livedIn();
  await project.command('rm -rf .git');
  project.user('git init -q; git add a; git commit -qm Mine');
  await project.undo();
  expect(subjectsOf(project, 'HEAD')).toEqual(['Mine']);
  expect(project.git().damage).toEqual([]);
});

test('a repository that the user has repacked is not left half removed by redo', async () => {
  const project = livedIn();
  await project.command('rm -rf .git');
  await project.undo();
  project.user('git gc -q');
  const whole = project.git();
  await project.redo();
  expect(['no repository', whole]).toContainEqual(project.git());
});

test('a commit that the user made after the undo survives the redo of rm -rf .git', async () => {
  const project = livedIn();
  await project.command('rm -rf .git');
  await project.undo();
  project.user('git commit -qam Mine');
  const mine = project.git();
  await project.redo();
  expect(project.git()).toEqual(mine);
});

test('the report and its preview say where a branch is back at', async () => {
  const project = livedIn();
  const change = `branch wip is back at ${commitOf(project, 'wip').slice(0, 7)}`;
  await project.command('git branch -qD wip');
  const after = project.git();
  expect((await project.undo({ preview: true })).git).toEqual([{ path: '.git', change }]);
  expect(project.git()).toEqual(after);
  expect(await project.undo()).toMatchObject({ files: [], git: [{ path: '.git', change }] });
});

test('a run that only deleted a branch is not passed over', async () => {
  const project = livedIn();
  await project.write('wanted', 'W', { runId: '1' });
  await project.command('git branch -qD wip', { runId: '2' });
  expect((await project.undo()).runId).toBe('2');
  expect(project.files().wanted).toBe('W');
});

test.each(['touch a b; git status', 'git gc -q'])(
  'a run that only ran `%s` is passed over',
  async (script) => {
    const project = livedIn();
    const before = stateOf(project)();
    await project.command(COMMIT, { runId: '1' });
    await project.command(script, { runId: '2' });
    expect((await project.undo()).runId).toBe('1');
    expect(stateOf(project)()).toEqual(before);
  },
);

test('commits of several operations and runs are taken back run by run', async () => {
  const project = livedIn();
  const states = [];
  for (const runId of ['1', '2']) {
    states.unshift(stateOf(project)());
    for (const record of ['x', 'y']) {
      await project.write('a', runId + record, { runId });
      await project.command('git commit -qam Agent', { runId });
    }
  }
  for (const state of states) {
    expect((await project.undo()).uncovered).toEqual([]);
    expect(stateOf(project)()).toEqual(state);
  }
});

describe('after the run, when the user', () => {
  test.each([
    ['runs git status', 'touch a b; git status'],
    ['packs the refs', 'git pack-refs --all'],
    ['collects garbage', 'git gc -q --prune=now'],
    ['expires the reflogs and collects garbage', PRUNE.replace('--all', 'HEAD main')],
  ])('%s, undo and redo still give the same state', async (_what, script) => {
    const project = livedIn();
    const before = stateOf(project)();
    await project.command(`${DESTROY}; ${COMMIT}`);
    const after = stateOf(project)();
    project.user(script);
    expect(await project.undo()).toMatchObject({ conflicts: [], uncovered: [] });
    expect(stateOf(project)()).toEqual(before);
    project.user(script);
    await project.redo();
    expect(stateOf(project)()).toEqual(after);
  });

  test("prunes git's objects after Tenon has collected its own, undo needs none of them", async () => {
    setLimits({ growthBytes: -Infinity, graceMs: 0 });
    const project = livedIn();
    const before = stateOf(project)();
    await project.command(DESTROY, { runId: '1' });
    for (const runId of ['2', '3']) {
      project.user(PRUNE);
      await project.restart();
      await project.command(`touch ${runId}`, { runId });
    }
    await project.restart();
    for (const runId of ['3', '2', '1']) expect((await project.undo()).runId).toBe(runId);
    expect(stateOf(project)()).toEqual(before);
  });

  test('stages another file, it stays staged', async () => {
    const project = livedIn();
    await project.command(COMMIT);
    project.user('git add untracked');
    await project.undo();
    expect(project.user('git status --short')).toBe('MM c\nA  untracked\n');
    expect(subjectsOf(project, 'main')).toEqual(['Main', 'Start']);
  });

  test('stages another version of the same file, that version stays in the index', async () => {
    const project = livedIn();
    await project.command('git add untracked');
    project.user('echo mine > untracked; git add untracked; echo U > untracked');
    await project.undo();
    expect(project.user('git show :untracked')).toBe('mine\n');
  });

  test('commits on another branch, that branch stays checked out', async () => {
    const project = livedIn();
    await project.command('git commit -qm Agent --allow-empty --only');
    project.user('git switch -q wip; git commit -qam Mine');
    const { head, index } = project.git();
    await project.undo();
    expect(project.git()).toMatchObject({ head, index, damage: [] });
    expect(subjectsOf(project, 'main')).toEqual(['Main', 'Start']);
  });

  test("stashes, that stash stays, the agent's goes, and a dropped one comes back", async () => {
    const project = livedIn();
    const before = stashesOf(project);
    await project.command('git stash drop -q; git stash -q');
    project.user('echo mine > b; git stash -q');
    const mine = commitOf(project, 'stash');
    await project.undo();
    expect(stashesOf(project).sort()).toEqual([mine, ...before].sort());
    expect(project.git().damage).toEqual([]);
  });

  test('stashes, the stashes whose reflog the agent expired come back', async () => {
    const project = livedIn();
    const before = stashesOf(project);
    await project.command('git reflog expire --expire=now --all');
    project.user('git stash -q');
    const mine = commitOf(project, 'stash');
    await project.undo();
    expect(stashesOf(project).sort()).toEqual([mine, ...before].sort());
  });

  test('collects garbage, redo gives an index whose trees are all there', async () => {
    const project = livedIn();
    await project.command('git stash pop -q');
    await project.undo();
    project.user('git gc -q --prune=now');
    await project.redo();
    expect(project.git().damage).toEqual([]);
  });

  test('makes a branch with the name of the deleted one, it stays and is named', async () => {
    const project = livedIn();
    await project.command('git branch -qD wip');
    project.user('git branch wip');
    const { conflicts, uncovered } = await project.undo();
    expect(JSON.stringify([conflicts, uncovered])).toContain('wip');
    expect(commitOf(project, 'wip')).toBe(commitOf(project, 'main'));
  });

  test("builds on the agent's commit, the branch stays, the files go back, and undo says so", async () => {
    const project = livedIn();
    const before = project.files();
    await project.command(COMMIT);
    project.user('git commit -qam Mine');
    const { uncovered } = await project.undo();
    expect(uncovered).toMatchObject([{ reason: expect.stringContaining('main') }]);
    expect(subjectsOf(project, 'main')).toEqual(['Mine', 'Agent', 'Main', 'Start']);
    expect(project.files()).toEqual(before);
  });

  test("commits on the agent's new branch, HEAD stays on it", async () => {
    const project = livedIn();
    await project.command('git switch -qc agent');
    project.user('git commit -qam Mine');
    const mine = project.git();
    await project.undo();
    expect(project.git()).toEqual(mine);
  });

  test('is in the middle of a git command, undo changes nothing until it has ended', async () => {
    const project = livedIn();
    const before = stateOf(project)();
    await project.command(COMMIT);
    const after = stateOf(project)();
    project.user('touch .git/index.lock');
    await project.undo().catch((error) => expect(error.message).toContain('index.lock'));
    expect(stateOf(project)()).toEqual(after);
    project.user('rm .git/index.lock');
    await project.undo();
    expect(stateOf(project)()).toEqual(before);
  });
});

test('a commit that the user makes while undo is being planned stays', async () => {
  const [bin, linked] = [makeFolder(), join(makeFolder(), 'linked')];
  const env = { ...process.env, PATH: `${bin}:${process.env.PATH}` };
  const project = undoProjectAt(makeRepository({ a: 'A' }), { env });
  project.user(`git worktree add -q ${linked}`);
  await project.command(COMMIT);
  // Undo asks git which branches hold the agent's commit, and the user commits just then.
  const identity = '-c user.name=User -c user.email=user@example.com';
  const commit = `git -C ${linked} ${identity} commit -q --allow-empty -m Mine`;
  const wrapper = `#!/bin/bash
    PATH='${process.env.PATH}'
    [[ "$*" == *--contains* ]] && mkdir ${bin}/done && env -i PATH="$PATH" ${commit} </dev/null
    exec git "$@"`;
  writeFileSync(join(bin, 'git'), wrapper, { mode: 0o755 });
  await project.undo().catch((error) => expect(error.message).toContain('changed no file'));
  expect(subjectsOf(project, 'linked')).toEqual(['Mine', 'Start']);
  await project.undo();
  expect(subjectsOf(project, 'main')).toEqual(['Start']);
  expect(subjectsOf(project, 'linked')).toEqual(['Mine', 'Start']);
});

describe('with a remote', () => {
  function cloned() {
    const [project, remote] = [livedIn(), makeFolder()];
    project.user(`git clone -q --bare . ${remote}; git remote add origin ${remote}`);
    project.user('git fetch -q; git branch -qu origin/main');
    return { project, remote };
  }

  test.each([
    ['the agent', `${COMMIT}; git push -q`, 'true'],
    ['the user', COMMIT, 'git push -q'],
  ])(
    'a commit that %s pushed stays, the files go back, and undo says so',
    async (_who, run, later) => {
      const { project } = cloned();
      const before = project.files();
      await project.command(run);
      project.user(later);
      const { refs } = project.git();
      const { uncovered } = await project.undo();
      expect(uncovered).toContainEqual({
        path: '.git',
        reason: expect.stringMatching(/branch main.*pushed/),
      });
      expect(project.git()).toMatchObject({ refs, damage: [] });
      expect(project.files()).toEqual(before);
    },
  );

  test('a pull is taken back', async () => {
    const { project, remote } = cloned();
    bash(makeFolder(), `git clone -q ${remote} .; ${COMMIT}; git push -q`);
    const [files, { head, index }] = [project.files(), project.git()];
    await project.command('git pull -q --ff-only');
    expect((await project.undo()).uncovered).toEqual([]);
    expect(project.git()).toMatchObject({ head, index, damage: [] });
    expect(project.files()).toEqual(files);
  });

  test('a clone is removed', async () => {
    const project = undoProjectWith();
    await expectRoundTrip(project, `git clone -q ${makeRepository({ a: 'A' })} cloned`);
  });
});

describe.each([
  ['a commit', COMMIT],
  ['pruning', `${DESTROY}; ${PRUNE}`],
])('%s is undone and redone', (_what, script) => {
  test('in a nested repository', async () => {
    const project = undoProjectAt(makeRepository({ '.gitignore': 'nested\n' }));
    project.user(`cp -R ${livedIn().root} nested`);
    const state = () => [project.files(), project.git(), project.git('nested')];
    const { git } = await expectRoundTrip(project, `cd nested; ${script}`, state);
    expect(git[0].path).toBe('nested/.git');
  });

  test('in a submodule', async () => {
    const project = undoProjectAt(makeRepository());
    project.user(`git submodule -q add ${makeRepository()} sub; cd sub; ${LIVED_IN}`);
    const state = () => [project.files(), project.git(), project.git('sub')];
    await expectRoundTrip(project, `(cd sub; ${script}); git commit -qam Bump`, state);
  });

  test('in a linked worktree and its main repository', async () => {
    const [main, root] = [livedIn(), join(makeFolder(), 'linked')];
    main.user(`git worktree add -q ${root}`);
    const project = undoProjectAt(root);
    await expectRoundTrip(project, script, () => [project.files(), project.git(), main.git()]);
  });

  test.for(['--object-format=sha256', '--ref-format=reftable'])(
    'with %s',
    async (init, context) => {
      if (askGit(makeFolder(), 'init', '-q', init).length > 0) context.skip('needs a newer git');
      const project = livedIn(init);
      await expectRoundTrip(project, script, stateOf(project));
      await expectRoundTrip(project, 'rm -rf .git', stateOf(project));
    },
  );
});

test('a nested repository and a submodule come back after they were removed', async () => {
  const project = undoProjectAt(makeRepository());
  project.user(`git submodule -q add ${makeRepository({ s: 'S' })} sub`);
  project.user(`cp -R ${livedIn().root} nested`);
  const state = () => [project.files(), ...['.', 'sub', 'nested'].map(project.git)];
  await expectRoundTrip(project, 'rm -rf nested sub .git/modules', state);
});

test("in a linked worktree, the user's later commit in the main one stays", async () => {
  const [main, root] = [livedIn(), join(makeFolder(), 'linked')];
  main.user(`git worktree add -q ${root}`);
  const project = undoProjectAt(root);
  await project.command(COMMIT);
  main.user('git commit -qam Mine');
  const { head, index } = main.git();
  await project.undo();
  expect(main.git()).toMatchObject({ head, index, damage: [] });
  expect(subjectsOf(project, 'linked')).toEqual(['Main', 'Start']);
  expect(gitStateOf(root).status).toContain('nothing to commit, working tree clean');
});
