import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { historyWith, setLimits } from '../../../test/fixtures/history-project.js';
import { makeFolder, writeFiles } from '../../../test/support/folders.js';

const noise = () => randomBytes(100_000);
const kilobytesIn = ({ user, store }) => Number.parseInt(user(`du -sk ${store}/objects`), 10);

async function undoAll(project) {
  const report = await project.undo();
  return report ? [report.runId, ...(await undoAll(project))] : [];
}

test('the oldest runs are forgotten to fit the quota, and the others can be undone', async () => {
  setLimits({ historyBytes: 350_000, growthBytes: 0 });
  const project = historyWith();
  const versions = Array.from({ length: 7 }, noise);
  for (const [index, bytes] of versions.entries()) {
    expect((await project.write('data', bytes, { runId: `${index}` })).warnings).toEqual([]);
  }
  expect(kilobytesIn(project)).toBeLessThan(450);
  expect(await undoAll(project)).toEqual(['6', '5']);
  expect(project.files().data === versions[4].toString('latin1')).toBe(true);
});

test('only so many runs are kept', async () => {
  setLimits({ runs: 2 });
  const project = historyWith();
  for (const runId of ['1', '2', '3']) await project.write('a', runId, { runId });
  expect(await undoAll(project)).toEqual(['3', '2']);
});

test("the user's own versions are collected, though no step changes anything", async () => {
  setLimits({ growthBytes: 150_000 });
  const project = historyWith();
  for (let turn = 0; turn < 6; turn++) {
    writeFiles(project.root, { data: noise() });
    await project.command('true');
  }
  expect(kilobytesIn(project)).toBeLessThan(350);
});

test('a collection spares the latest run, and a step in progress', async () => {
  setLimits({ historyBytes: 0, growthBytes: -Infinity });
  const project = historyWith({ a: 'A' });
  await project.step('anywhere', async () => {
    project.user('printf x > a');
    await project.command('echo x > b; rm b; echo x > c', { runId: 'other' });
  });
  await project.undo();
  expect(project.files().a).toBe('A');
});

test('stores go when their project has been gone for a week, or unused for 90 days', async () => {
  const home = makeFolder();
  const leave = async (days, isGone) => {
    const project = historyWith({}, { home });
    await project.history.fingerprint();
    if (isGone) rmSync(project.root, { recursive: true });
    const time = Date.now() / 1000 - days * 86_400;
    utimesSync(project.store, time, time);
    return project.store;
  };
  const stores = [await leave(8, true), await leave(91), await leave(6, true), await leave(89)];
  await historyWith({}, { home }).write('a', 'A');
  expect(stores.map(existsSync)).toEqual([false, false, true, true]);
});
