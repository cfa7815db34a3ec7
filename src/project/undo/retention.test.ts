import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SCRIPT, setLimits, undoProjectWith } from '../../../test/fixtures/undo-project.js';
import { makeFolder, writeFiles } from '../../../test/support/folders.js';

const noise = () => randomBytes(100_000);
const kilobytesIn = ({ user, store }) => Number.parseInt(user(`du -sk ${store}/objects`), 10);

async function undoAll(project) {
  const report = await project.undo();
  return report ? [report.runId, ...(await undoAll(project))] : [];
}

test('the oldest runs are forgotten to fit the quota, and the others can be undone', async () => {
  setLimits({ historyBytes: 350_000, growthBytes: 0, youngMs: 0, graceMs: 0 });
  const project = undoProjectWith();
  const versions = Array.from({ length: 7 }, noise);
  for (const [index, bytes] of versions.entries()) {
    expect((await project.write('data', bytes, { runId: `${index}` })).warnings).toEqual([]);
  }
  await project.restart();
  expect(kilobytesIn(project)).toBeLessThan(450);
  expect(await undoAll(project)).toEqual(['6', '5']);
  expect(project.files().data === versions[4].toString('latin1')).toBe(true);
});

test('the runs of the last day are kept whatever their size', async () => {
  setLimits({ historyBytes: 0, growthBytes: 0, graceMs: 0 });
  const project = undoProjectWith();
  for (const runId of ['1', '2', '3']) await project.write('data', noise(), { runId });
  await project.restart();
  expect(await undoAll(project)).toEqual(['3', '2', '1']);
});

test('a collection spares what redo needs, and the files that have not changed', async () => {
  setLimits({ growthBytes: -Infinity, graceMs: 0 });
  const project = undoProjectWith({ a: 'A', untouched: 'U' });
  await project.write('a', 'agent', { runId: '1' });
  project.user('printf mine > a');
  await project.undo({ force: true });
  await project.command('touch b', { runId: '2' });
  await project.restart();
  await project.command('rm untouched', { runId: '3' });
  await project.redo();
  await project.undo({ runId: '3' });
  expect(project.files()).toEqual({ a: 'mine', b: '', untouched: 'U' });
});

test('backups are kept for 30 days, even when their run is forgotten', async () => {
  setLimits({ runs: 1, growthBytes: -Infinity });
  const project = undoProjectWith({ a: 'A' });
  await project.write('a', 'agent');
  const { backup } = await project.undo();
  const start = Date.now();
  onTestFinished(() => vi.useRealTimers());
  const isKeptAfter = async (days) => {
    vi.useFakeTimers({ toFake: ['Date'], now: start + days * 86_400_000, shouldAdvanceTime: true });
    await project.restart();
    await project.write('b', `${days}`, { runId: `${days}` });
    await project.restart();
    return existsSync(backup);
  };
  expect([await isKeptAfter(29), await isKeptAfter(31)]).toEqual([true, false]);
});

test('only so many runs are kept', async () => {
  setLimits({ runs: 2 });
  const project = undoProjectWith();
  for (const runId of ['1', '2', '3']) await project.write('a', runId, { runId });
  await project.restart();
  expect(await undoAll(project)).toEqual(['3', '2']);
});

test("the user's own versions are collected, though no operation changes anything", async () => {
  setLimits({ growthBytes: 150_000, graceMs: 0 });
  const project = undoProjectWith();
  for (let turn = 0; turn < 6; turn++) {
    writeFiles(project.root, { data: noise() });
    await project.command('true');
  }
  await project.restart();
  expect(kilobytesIn(project)).toBeLessThan(350);
});

test('a collection spares the latest run, and an operation in progress', async () => {
  setLimits({ historyBytes: 0, growthBytes: -Infinity, youngMs: 0, graceMs: 0 });
  const project = undoProjectWith({ a: 'A' });
  await project.record(SCRIPT, async () => {
    project.user('printf x > a');
    await project.command('echo x > b; rm b; echo x > c', { runId: 'other' });
  });
  await project.undo({ runId: 'run', force: true });
  expect(project.files().a).toBe('A');
});

test('stores go when their project has been gone for a week, or unused for 90 days', async () => {
  const home = makeFolder();
  const leave = async (days, isGone) => {
    const project = undoProjectWith({}, { home });
    await project.write('a', 'A');
    await project.changeLog.close();
    if (isGone) rmSync(project.root, { recursive: true });
    const time = Date.now() / 1000 - days * 86_400;
    for (const name of ['.', ...readdirSync(project.store)]) {
      utimesSync(join(project.store, name), time, time);
    }
    return project.store;
  };
  const stores = [await leave(8, true), await leave(91), await leave(6, true), await leave(89)];
  await leave(0);
  expect(stores.map(existsSync)).toEqual([false, false, true, true]);
});
