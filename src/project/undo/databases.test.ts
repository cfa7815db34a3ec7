import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs, { readFileSync, statSync } from 'node:fs';
import { createRequire, syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { pathsOf, SCRIPT, slowly, undoProjectWith } from '../../../test/fixtures/undo-project.js';

const SQLITE = JSON.stringify(createRequire(import.meta.url).resolve('@photostructure/sqlite'));
const OPEN = `const db = new (require(${SQLITE}).DatabaseSync)('dev.db');`;
const FILL = "pragma journal_mode = wal; create table t (n); insert into t values ('a'), ('b')";
const onLinux = test.runIf(process.platform === 'linux');

function sql({ root }, statements) {
  const script = `${OPEN} db.exec(process.argv[1]); console.log(db.prepare('select group_concat(n) as n from t').get().n); db.close()`;
  return execFileSync(process.execPath, ['-e', script, statements], { cwd: root })
    .toString()
    .trim();
}

/** The user's app, which has written a row to the log. Gives the way to stop it. */
async function startApp(project) {
  sql(project, FILL);
  const script = `${OPEN} db.exec("insert into t values ('app')"); console.log(); process.stdin.resume().on('end', () => db.close())`;
  const app = spawn(process.execPath, ['-e', script], { cwd: project.root });
  onTestFinished(() => void app.kill());
  await once(app.stdout, 'data');
  return () => once(app.stdin.end() && app, 'exit');
}

test('a database is not touched while a program has it open, and goes back whole afterwards', async () => {
  const project = undoProjectWith();
  const stop = await startApp(project);
  await project.record(SCRIPT, () => sql(project, "delete from t where n != 'a'"));

  const refused = await project.undo({ force: true, preview: true });
  expect(refused.files).toEqual([]);
  expect(refused.conflicts).toEqual([{ path: 'dev.db', reason: expect.stringContaining('open') }]);

  await stop();
  const { conflicts } = await project.undo({ include: ['dev.db'] });
  expect(pathsOf(conflicts)).toEqual(['dev.db']);
  await project.undo({ include: ['dev.db'], conflicts: 'overwrite' });
  expect(sql(project, 'pragma integrity_check')).toBe('a,b,app');
});

test("what the user's app writes during a quick command stays, and the rest goes back", async () => {
  const project = undoProjectWith({ a: 'A' });
  await startApp(project);
  await project.write('a', 'agent');
  await project.record(SCRIPT, () => sql(project, "insert into t values ('mine')"));
  expect(await project.undo()).toMatchObject({
    files: [{ path: 'a' }],
    conflicts: [],
    uncovered: [{ path: 'dev.db-wal', canForce: true }],
  });
  expect(sql(project, '')).toBe('a,b,app,mine');
});

test('where a crash cannot be told from a program, the user may overwrite', async () => {
  const project = undoProjectWith();
  sql(project, FILL);
  project.user('touch dev.db-shm');
  await project.command('rm dev.db');
  const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
  onTestFinished(() => platform.mockRestore());
  expect((await project.undo()).conflicts[0].reason).toContain('may have this database open');
  await project.undo({ conflicts: 'overwrite' });
  expect(sql(project, '')).toBe('a,b');
});

test('an undo that fails between a database and its log puts both back', async () => {
  const project = undoProjectWith({ 'dev.db': 'old' });
  await project.command('printf new > dev.db; printf log > dev.db-wal');
  const after = project.files();
  const { renameSync } = fs;
  const rename = vi.spyOn(fs, 'renameSync').mockImplementation((from, to) => {
    if (!String(to).endsWith('/dev.db')) return renameSync(from, to);
    rename.mockImplementation(renameSync);
    throw Object.assign(new Error('The disk is full'), { code: 'ENOSPC' });
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    rename.mockRestore();
    syncBuiltinESMExports();
  });
  await expect(project.undo()).rejects.toThrow('changed no file');
  expect(project.files()).toEqual(after);
});

onLinux(
  'a deleted database that this process has open is named, and comes back later',
  async () => {
    const project = undoProjectWith();
    sql(project, FILL);
    const db = new DatabaseSync(join(project.root, 'dev.db'));
    db.exec('select * from t');
    await project.command('rm dev.db');
    expect(await project.undo()).toMatchObject({
      isStopped: true,
      conflicts: [{ path: 'dev.db' }],
    });
    db.close();
    await project.undo();
    expect(sql(project, '')).toBe('a,b');
  },
);

test('a log that a slow command folded into its database is not put back alone', async () => {
  const project = undoProjectWith();
  const stop = await startApp(project);
  await slowly(() => project.record(SCRIPT, stop));
  sql(project, "insert into t values ('mine')");
  expect((await project.undo()).files).toEqual([]);
  expect(sql(project, '')).toBe('a,b,app,mine');
});

onLinux("a database of this process keeps its locks, and is not the agent's work", async () => {
  const project = undoProjectWith({ a: 'A' });
  const file = join(project.root, 'dev.db');
  const db = new DatabaseSync(file);
  onTestFinished(() => db.close());
  db.exec(FILL);
  await project.record(SCRIPT, () => {
    db.exec("insert into t values ('event'); pragma wal_checkpoint");
    project.user('echo x > a');
  });
  expect(await project.undo()).toMatchObject({ files: [{ path: 'a' }], conflicts: [] });
  expect(readFileSync('/proc/locks', 'latin1')).toContain(`:${statSync(file).ino} `);
  expect(sql(project, '')).toBe('a,b,event');
});
