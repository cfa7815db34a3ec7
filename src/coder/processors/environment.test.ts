import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { coding, shell } from '../../../test/support/coding.js';
import { makeFolder, makeRepository, writeFiles } from '../../../test/support/folders.js';
import { call, textIn } from '../../../test/support/runs.js';
import { writeProgram } from '../../../test/support/sandboxed.js';
import { MemoryStore } from '../../core/memory-store.js';
import { readOnlyGit } from '../../workspace/git/read-only.js';
import { GitStateReader } from '../../workspace/git/state.js';

const IDENTITY = 'git() { command git -c user.name=T -c user.email=t@example.com "$@"; }';
const sh = (cwd, script) => execSync(`${IDENTITY}\n${script}`, { cwd, stdio: 'pipe' });
const read = call('read_file', { path: 'a.txt' });

/** The first request's text, in a repository that `script` has prepared. */
async function noticeAfter(script, files = { 'a.txt': 'a\n' }) {
  const { cwd, run, model } = coding({ '/': ['Done'] }, { files });
  sh(cwd, script);
  await run();
  return textIn(model.requests[0]);
}

function stateOf(root, env = {}, cwd = root) {
  const reader = new GitStateReader({ root, cwd }, { PATH: process.env.PATH, ...env });
  reader.refresh();
  return reader.latest;
}

test('the notice has the branch, its distance from the upstream, the changes and the commits', async () => {
  const text = await noticeAfter(`git switch -qc base; git commit -qm Theirs --allow-empty
    git switch -q main; git branch -qu base; git commit -qm 'Say "hi"' --allow-empty
    echo b > a.txt; touch 'new file'`);
  expect(text).toContain('branch main, upstream base (ahead 1, behind 1).');
  expect(text).toMatch(/Last commits: "\w+ Say \\"hi\\"", "\w+ /);
  expect(text).toContain('as this run began:\n M a.txt\n?? "new file"\n');
});

test.each([
  ['merge', 'branch main, merge in progress'],
  ['rebase', 'detached HEAD, rebase in progress'],
  ['cherry-pick', 'branch main, cherry-pick in progress'],
])('a %s in progress is named, and its conflict comes before the cap', async (verb, expected) => {
  const text = await noticeAfter(
    `git switch -qc other; echo 1 > z; git commit -qam One; git switch -q main
    echo 2 > z; git commit -qam Two; git ${verb} other; for n in $(seq 30); do touch f$n; done; git add f*`,
    { z: '0\n' },
  );
  expect(text).toContain(expected);
  expect(text).toMatch(/began:\nUU z\n(A {2}f\d+\n){9}and 21 more\n/);
});

test('a repository without commits, and a damaged one, still give a notice', async () => {
  expect(await noticeAfter('rm -rf .git; git init -qb trunk')).toContain(
    'branch trunk. Last commits: none',
  );
  const damaged = await noticeAfter('echo "[oops" >> .git/config');
  expect(damaged).toContain('branch main.');
  expect(damaged).not.toContain('git status,');
});

test('a later run is told only what has changed', async () => {
  const script = ['One', shell('echo b > a.txt'), 'Two', 'Three'];
  const { run, model } = coding({ '/': script }, { files: { 'a.txt': 'a' } });
  for (const task of ['First', 'Second', 'Third']) await run(task);
  const text = textIn(model.requests.at(-1));
  expect(text.match(/Installed:|Last commits:|git status, .*/g)).toEqual([
    'Installed:',
    'Last commits:',
    'git status, as this run began: clean.',
    'git status, as this run began:',
  ]);
});

test('in a large repository the first request does not wait for the status', async () => {
  const { cwd, project, run, model } = coding(
    { '/': [() => project.gitState().then(() => read), 'Done'] },
    { files: { 'a.txt': 'a' } },
  );
  sh(
    cwd,
    `blob=$(git rev-parse :a.txt); seq -f "100644 $blob 0\t%0200g" 5000 | git update-index --index-info`,
  );
  await run();
  expect(textIn(model.requests[0])).toContain(
    'branch main. Its status and last commits will follow.',
  );
  expect(textIn(model.requests[1])).toContain('and 4990 more');
});

test('a resumed run that has its answer makes no request, whatever has changed', async () => {
  const script = [shell('git switch -qc other; echo module x > go.mod'), 'Done'];
  const { agent, thread, run, model } = coding({ '/': script }, { checks: false });
  await run();
  const log = await thread.store.read('t', 0);
  const store = new MemoryStore();
  await store.createThread({ id: 't', title: 'Crashed' });
  const lease = await store.acquire('t');
  await store.append(
    lease,
    log.slice(0, log.findLastIndex((it) => it.type === 'reply.finished') + 1),
    [],
  );
  await store.release(lease);
  expect(await agent.resume({ store, threadId: 't' })).toBe('Done');
  expect(model.requests).toHaveLength(2);
});

test("no program that a config names runs, the user's filters included, and the index stays", async () => {
  const root = makeRepository({
    'a.txt': 'a',
    'b.txt': 'b',
    '.gitattributes': 'a.txt filter=x=*\nb.txt filter=mine',
  });
  const HOME = makeFolder({ '.gitconfig': '[filter "mine"]\nclean = touch ran; cat\nrequired' });
  sh(
    root,
    `git init -q sub; git -C sub commit -qm Sub --allow-empty; git add sub
    git -C sub config core.fsmonitor 'touch ../ran'
    git config 'filter.x=*.clean' 'touch ran; cat'; git config core.fsmonitor 'touch ran'
    touch -d yesterday a.txt b.txt`,
  );
  const index = readFileSync(join(root, '.git/index'));
  expect((await stateOf(root, { HOME })).changes).toEqual([{ status: 'A ', path: 'sub' }]);
  expect(existsSync(join(root, 'ran'))).toBe(false);
  expect(readFileSync(join(root, '.git/index'))).toEqual(index);
});

test('a prefetched state serves one run, and the next reads again', async () => {
  const root = makeRepository({ 'a.txt': 'a' });
  const reader = new GitStateReader({ root, cwd: root }, { PATH: process.env.PATH });
  reader.prefetch();
  const prefetched = reader.latest;
  reader.refresh();
  expect(reader.latest).toBe(prefetched);
  await prefetched;
  writeFiles(root, { 'b.txt': '' });
  reader.refresh();
  expect((await reader.latest).changes).toEqual([{ status: '??', path: 'b.txt' }]);
});

/** A git that ignores the variables which versions before 2.31 do not know. */
function oldGit() {
  const folder = makeFolder();
  const real = execSync('command -v git').toString().trim();
  writeProgram(folder, 'git', `unset GIT_CONFIG_COUNT GIT_NO_LAZY_FETCH; exec ${real} "$@"`);
  return { PATH: `${folder}:${process.env.PATH}` };
}

test('an old git runs no filter or file monitor either', async () => {
  const root = makeRepository({ 'a.txt': 'a', '.gitattributes': 'a.txt filter=x' });
  sh(root, `git config filter.x.clean 'touch ran; cat'; git config core.fsmonitor 'touch ran'`);
  sh(root, 'touch -d yesterday a.txt');
  expect((await stateOf(root, oldGit())).changes).toEqual([]);
  await (await readOnlyGit({ root, env: oldGit() })).run('status');
  expect(existsSync(join(root, 'ran'))).toBe(false);
});

test('a partial clone fetches nothing, not even by a protocol that it defines itself', async () => {
  const root = makeRepository({ 'a.txt': 'a' });
  sh(
    root,
    `git config remote.origin.promisor true; git config remote.origin.url none::x
    git config alias.remote-none '!touch ran'
    rm -f .git/objects/$(git rev-parse 'HEAD^{tree}' | sed 's,..,&/,')`,
  );
  expect(await stateOf(root, oldGit())).toBeUndefined();
  expect(existsSync(join(root, 'ran'))).toBe(false);
});

test('an empty .git folder does not pass for the repository around it', async () => {
  const inner = join(makeRepository({ 'a.txt': 'a' }), 'inner');
  mkdirSync(join(inner, '.git'), { recursive: true });
  expect(await stateOf(inner)).toBeUndefined();
  expect(await noticeAfter('rm .git/HEAD')).toContain('began: branch not known.');
});

test('a worktree is read, but not another repository that a .git file merely points to', async () => {
  const [main, linked] = [makeRepository({ a: '' }), makeFolder()];
  sh(main, `git worktree add -qb side ${linked}`);
  expect(await stateOf(linked)).toMatchObject({ branch: 'side', changes: [] });
  expect(await stateOf(makeFolder({ '.git': `gitdir: ${main}/.git` }))).toBeUndefined();
});

test('any file name and any subject come back as they are', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'a #"\\\n?é[.'), minLength: 1 });
  const property = fc.asyncProperty(text, text, async (name, subject) => {
    const root = makeRepository({ 'web/kept': '' });
    writeFiles(root, { [`${name}x`]: '', '.git/message': `## ${subject.replaceAll('\n', '')}x` });
    sh(root, 'git commit -qF .git/message --allow-empty');
    expect(await stateOf(root, {}, join(root, 'web'))).toMatchObject({
      branch: 'main',
      commits: [expect.stringContaining(`## ${subject.replaceAll('\n', '')}x`), expect.any(String)],
      changes: [{ status: '??', path: `../${name}x` }],
    });
  });
  await fc.assert(property, { numRuns: 8 });
});
