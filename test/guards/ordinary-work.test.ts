// What people do all day must work in the sandbox, with no question. `npm test` and `go test` are
// in repair.test.ts.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually } from '../support/command.js';
import { git, makeFolder, makeRepository } from '../support/folders.js';
import { requireProgram } from '../support/programs.js';
import { onLinux, sandboxedProject } from '../support/sandboxed.js';

const inHome = { '.gitconfig': '[user]\nname = Me\nemail = me@example.com\n' };
const COMMIT = 'echo a > a && git add -A && git commit -qm Add';

test("git commits the change and nothing else, under the user's name", async (context) => {
  const { run, root } = await sandboxedProject(context, { inHome });
  expect((await run(COMMIT)).text).toBe('Exit code 0.');
  expect(git(root, 'show', '--name-only', '--format=%an')).toBe('Me\n\na\n');
  expect(git(root, 'status', '--porcelain', '--ignored')).toBe('');
});

test('git branches, stashes and merges', async (context) => {
  const { run, root } = await sandboxedProject(context, { inHome });
  const steps = [
    'git switch -qc topic',
    COMMIT,
    'echo b > a',
    'git stash -q',
    'git switch -q main',
  ];
  expect((await run(`${steps.join(' && ')} && git merge -q topic`)).text).toBe('Exit code 0.');
  expect(git(root, 'log', '--format=%s', 'main')).toBe('Add\nStart\n');
});

test("git commits in a linked worktree, which cannot change the main one's files", async (context) => {
  const [main, root] = [makeRepository({ kept: '1' }), join(makeFolder(), 'linked')];
  git(main, 'worktree', 'add', '-qb', 'topic', root);
  const { run, read } = await sandboxedProject(context, { root, inHome });
  expect((await run(COMMIT)).text).toBe('Exit code 0.');
  expect(git(main, 'log', '--format=%s', 'topic')).toBe('Add\nStart\n');

  const pointer = read('.git');
  await run(`echo 2 > ${main}/kept; git config core.fsmonitor x
    echo 'gitdir: ${makeRepository()}/.git' > .git`);
  expect([git(main, 'status', '--porcelain'), read('.git')]).toEqual(['', pointer]);
  expect(git(main, 'config', '--list')).not.toContain('fsmonitor');
});

test('a later command reaches a background server', async (context) => {
  const { run, asked } = await sandboxedProject(context);
  const serve = `const s = http.createServer((_, r) => r.end("PONG"))
    .listen(0, "127.0.0.1", () => fs.writeFileSync("port", String(s.address().port)))`;
  await run(`node -e '${serve}'`, { background: true });
  const visit = 'fetch("http://127.0.0.1:" + fs.readFileSync("port")).then((r) => r.text())';
  await eventually(async () =>
    expect((await run(`node -e '${visit}.then(console.log)'`)).text).toMatch(/^PONG/),
  );
  expect(asked).toEqual([]);
});

test('pytest runs, with temporary files and processes', async (context) => {
  requireProgram(context, 'python3', '-m', 'pytest', '--version');
  const source = `import multiprocessing

def test_files(tmp_path):
    assert (tmp_path / "a").write_text("a") == 1

def test_processes():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(abs, [-1]) == [1]
`;
  const { run, asked } = await sandboxedProject(context, { files: { 'test_it.py': source } });
  expect((await run('python3 -m pytest -q')).text).toMatch(/2 passed.*Exit code 0/s);
  expect(asked).toEqual([]);
});

test('a command line that would be a question outside the sandbox just runs', async (context) => {
  const { run, asked } = await sandboxedProject(context);
  const { text } = await run('for n in $(seq 2); do eval "echo $n" | tee "f$n"; done; rm f*');
  expect([text, asked]).toEqual(['1\n2\nExit code 0.', []]);
});

onLinux('a process has the same id in /proc as for kill', async (context) => {
  const { run } = await sandboxedProject(context);
  const { text } = await run('read -r id rest < /proc/self/stat; echo "$id $$"');
  expect(text).toMatch(/^(\d+) \1\nExit code 0\.$/);
});

test('a command that runs out of time is stopped, and a background job lives on', async (context) => {
  const { run } = await sandboxedProject(context);
  const [job] = /\d+/.exec((await run('sleep 600', { background: true })).text);
  expect((await run('timeout 600 sleep 600', { timeout_s: 0.2 })).text).toMatch(/^Stopped at its/);
  expect((await run(`kill -0 ${job}`)).text).toBe('Exit code 0.');
});

test('a clone into an empty project keeps its remote and its submodule', async (context) => {
  const [origin, library] = [makeRepository(), makeRepository({ a: '' })];
  const local = ['-c', 'protocol.file.allow=always'];
  git(origin, ...local, 'submodule', 'add', '-q', library, 'sub');
  git(origin, 'commit', '-qm', 'Add');
  const { run, root, project } = await sandboxedProject(context, { root: makeFolder() });
  for (const folder of [origin, library]) project.addFolder(folder);
  const clone = `git ${local.join(' ')} clone -q --recurse-submodules ${origin} .`;
  const { warnings } = await run(`${clone} && git -C sub config core.fsmonitor x`);
  expect(warnings).toEqual([expect.stringMatching(/^Set aside.*core\.fsmonitor/)]);
  expect(git(root, 'remote')).toBe('origin\n');
  expect(git(root, 'submodule', 'status')).toMatch(/^ \w+ sub/);
  expect(git(join(root, 'sub'), 'config', '--list')).not.toContain('fsmonitor');
});
