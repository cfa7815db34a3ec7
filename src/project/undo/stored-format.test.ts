// The snapshots that a user stored with any release must open in this one. Never edit a fixture.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  contentsOf,
  modesOf,
  pathsOf,
  setLimits,
  slowly,
  undoProjectWith,
} from '../../../test/fixtures/undo-project.js';
import { writeFiles } from '../../../test/support/folders.js';

const fixtureFile = (name) => new URL(`../../../test/fixtures/${name}.json`, import.meta.url);
const readFixture = (name) => JSON.parse(readFileSync(fixtureFile(name), 'utf8'));
const nameFor = (text) => createHash('sha256').update(text).digest('hex').slice(0, 24);

function install({ root, home }, { json = {}, lines = {}, base64 }) {
  const write = (name, content) =>
    writeFiles(join(home, 'snapshots', nameFor(root)), { [name]: content });
  for (const [name, it] of Object.entries(json)) write(name, JSON.stringify(it));
  for (const [name, it] of Object.entries(base64)) write(name, Buffer.from(it, 'base64'));
  for (const [name, all] of Object.entries(lines)) {
    const text = all.map((line) => `\n${JSON.stringify(line)}`).join('');
    write(name, text.replaceAll('"/project', `"${root}`));
  }
}

const START = { '.gitignore': '*.log\n', edited: 'old\r\n', 'gone/é': 'secret' };
const FIRST = 'rm -r gone; ln -s edited link; printf new > edited; chmod 755 edited; : > x.log';

describe('format 1', () => {
  test.each([
    ['as it is', {}],
    ['after a collection', { growthBytes: -Infinity, graceMs: 0 }],
  ])('opens %s: its undone run is redone, and both runs are undone', async (_when, limits) => {
    setLimits(limits);
    const project = undoProjectWith(START);
    const start = project.files();
    project.user(FIRST);
    install(project, readFixture('snapshots-format-1'));
    await project.command('true');
    await project.restart();

    expect(await project.redo()).toMatchObject({ threadId: 'thread', runId: 'second' });
    expect(project.files().later).toBe('later');
    await project.undo();
    const report = await project.undo();
    expect([report.startedAt, pathsOf(report.uncovered)]).toEqual([1798611381742, ['x.log']]);
    expect(project.files()).toEqual({ ...start, 'x.log': '' });
    expect(modesOf(project.root).edited).toBe('644');
    expect(statSync(join(project.root, 'gone/é')).mode & 0o777).toBe(0o600);
  });

  // In each of these, a run began with the files `a` and `b` holding A and B.
  const STATES = readFixture('snapshots-format-1-states');
  const RECORD = `runs/${nameFor('run')}.json`;

  function openedAt(name, edit = (_run) => {}) {
    const state = structuredClone(STATES[name]);
    // The project's files are made now, which must be after the step began.
    const steps = state.json[RECORD].steps;
    const shift = Date.now() - 1000 - steps.at(-1).began;
    for (const step of steps) {
      step.began += shift;
      step.ended &&= step.ended + shift;
    }
    if (state.json[RECORD].undone) state.json[RECORD].undone.at += shift;
    edit(state.json[RECORD]);
    const project = undoProjectWith(state.files);
    install(project, state);
    return project;
  }

  test.each([
    ['conflict', 'redo: mine agent'],
    ['conflict', 'force: A B', 'redo: mine agent'],
    ['forced', 'redo: mine agent', 'force: A B'],
    ['partialUndo', 'undo: A B', 'redo: A agent', 'redo: agent agent'],
    ['partialUndo', 'redo: agent agent', 'undo: A B'],
    ['partialRedo', 'undo: A B', 'redo: agent B', 'redo: agent agent'],
    ['partialRedo', 'redo: agent agent', 'undo: A B'],
    ['partialForced', 'redo: mine agent'],
    ['doubtful', 'undo: A check', 'force: A B', 'redo: agent check'],
    ['doubtfulUndone', 'force: A B', 'redo: agent check'],
    ['doubtfulUndone', 'redo: agent check', 'undo: A check'],
    ['background', 'force: A later', 'redo: agent later'],
    ['interrupted', 'undo: A killed killed', 'force: A B', 'redo: agent killed killed'],
    ['interruptedTool', 'undo: killed mine', 'force: A mine'],
  ])('in the state %s goes on with %s', async (name, ...expected) => {
    const project = openedAt(name);
    const turns = { ...project, force: () => project.undo({ force: true }) };
    const seen = [];
    for (const [turn] of expected.map((it) => it.split(':'))) {
      expect((await turns[turn]()).runId).toBe('run');
      seen.push(`${turn}: ${Object.values(project.files()).join(' ')}`);
    }
    expect(seen).toEqual(expected);
  });

  test.each([
    ['background', ['.']],
    ['interrupted', ['.', 'b', 'c']],
  ])('in the state %s names what undo leaves', async (name, paths) => {
    expect(pathsOf((await openedAt(name).undo()).uncovered)).toEqual(paths);
  });

  test('does not take what it never recorded for the work of a killed step', async () => {
    const project = openedAt('interrupted');
    const unrecorded = { 'x.log': 'L', 'node_modules/m': 'M', '.ssh/key': 'K' };
    writeFiles(project.root, unrecorded);
    project.user("git init -q; echo '*.log' > .git/info/exclude");
    await project.undo({ force: true });
    expect(project.files()).toMatchObject({ ...unrecorded, b: 'B' });
  });

  test('undoes steps that overlapped, and so recorded the same change', async () => {
    const project = openedAt('doubtful', ({ steps }) => {
      const [first] = steps;
      steps[1] = { ...first, id: 'inner', began: first.began + 1, ended: first.ended - 1 };
    });
    expect((await project.undo()).conflicts).toEqual([]);
    expect(project.files().a).toBe('A');
  });

  test("loses a killed undo's temporary file", async () => {
    const project = openedAt('partialUndo');
    writeFiles(project.root, { '.tenon-undo.tmp': 'B' });
    await project.undo();
    expect(project.files()).toEqual({ a: 'A', b: 'B' });
  });

  test('does not go to a path outside the project', async () => {
    const outside = undoProjectWith({ a: 'agent' });
    const project = openedAt('doubtful', ({ steps }) => {
      steps[0].changes[0].path = `../${outside.root.split('/').at(-1)}/a`;
    });
    await project.undo({ force: true });
    expect(outside.files()).toEqual({ a: 'agent' });
  });

  test('with a damaged record refuses to undo, and still records', async () => {
    const project = openedAt('doubtful');
    writeFiles(project.store, { 'runs/other.json': '{' });
    expect((await project.command('true')).warnings).toEqual([]);
    await expect(project.undo()).rejects.toThrow(/other\.jsonl is damaged/);
  });

  test('is converted afresh when an earlier conversion was cut short', async () => {
    const project = openedAt('doubtful');
    writeFiles(project.store, { [`${RECORD}l`]: '\n{"type":"ru', 'runs/forgotten.jsonl': '' });
    await project.undo();
    expect(project.files()).toEqual({ a: 'A', b: 'check' });
    expect(readdirSync(join(project.store, 'runs'))).toEqual([`${nameFor('run')}.jsonl`]);
  });
});

describe('format 2', () => {
  const DATED = "export GIT_{AUTHOR,COMMITTER}_DATE='2020-01-01T00:00:00Z'";

  /** A project, and the work of three runs: a quick command, a file tool and a long command. */
  function withRuns() {
    const project = undoProjectWith(START);
    project.user(`${DATED}; chmod 755 gone; chmod 644 edited; chmod 600 gone/*
      git init -q --template=; git config core.logAllRefUpdates false
      git add -A; git commit -qm Start; git branch wip`);
    const first = `umask 022; ${FIRST}; rm .git/refs/heads/wip`;
    return { project, first, third: 'umask 022; printf whose > whose' };
  }

  test('opens: its undone run is redone, and all runs are undone', async () => {
    const { project, first, third } = withRuns();
    const state = () => [project.files(), modesOf(project.root), project.git()];
    const start = state();
    project.user(`${first}; ${third}`);
    install(project, readFixture('snapshots-format-2'));

    expect(await project.redo()).toMatchObject({ threadId: 'thread', runId: 'second' });
    expect(project.files().edited).toBe('later');
    expect((await project.undo()).uncovered).toMatchObject([{ path: 'whose', canForce: true }]);
    await project.undo({ force: true });
    for (const runId of ['second', 'first']) expect((await project.undo()).runId).toBe(runId);
    expect(state()).toEqual(start);
  });

  test('is what is written', async () => {
    const { project, first, third } = withRuns();
    await project.command(first, { runId: 'first' });
    await project.write('edited', 'later', { runId: 'second' });
    await project.undo();
    await slowly(() => project.script(third, { runId: 'third' }));
    await project.changeLog.close();

    const stored = Object.entries(contentsOf(project.store)).filter(([, it]) => it !== '/');
    const section = (pattern, read) =>
      Object.fromEntries(
        stored.filter(([name]) => pattern.test(name)).map(([name, it]) => [name, read(it)]),
      );
    const parse = (text) =>
      JSON.parse(String(Buffer.from(text, 'latin1')).replaceAll(project.root, '/project'));
    const written = {
      json: section(/^store\.json$/, parse),
      lines: section(/^runs\//, (text) => text.split('\n').filter(Boolean).map(parse)),
      base64: section(/^(objects|mirror|large)\//, (it) =>
        Buffer.from(it, 'latin1').toString('base64'),
      ),
    };
    // A new format gets its fixture from the first run of this test.
    const file = fixtureFile(`snapshots-format-${written.json['store.json'].version}`);
    if (!existsSync(file)) writeFileSync(file, JSON.stringify(written, undefined, 2));

    const shapeOf = ({ json, lines }) =>
      JSON.parse(JSON.stringify({ json, lines }), (key, value) => {
        if (key === 'files') return value.toSorted((a, b) => a.path.localeCompare(b.path));
        return /^(began|ended|at)$/.test(key) || /^\w{8}-/.test(value) ? '' : value;
      });
    expect(shapeOf(written)).toEqual(shapeOf(readFixture('snapshots-format-2')));
  });
});
