import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { makeFolder, writeFiles } from '../../../../test/support/folders.js';
import { onLinux } from '../../../../test/support/sandboxed.js';
import { claimLayer, KEPT_DAYS, layersFolder, measureLayers, reclaimLayers } from './layers.js';

async function claim(tenonHome, project) {
  const layer = await claimLayer(tenonHome, project);
  onTestFinished(() => layer.release());
  return layer;
}

/** A layer that was last used so many days ago. */
async function usedLayer(tenonHome, project = makeFolder(), days = 0) {
  const { folder, release } = await claim(tenonHome, project);
  release();
  const then = new Date(Date.now() - days * 86_400_000);
  utimesSync(join(folder, 'project'), then, then);
  return folder;
}

test('a project gets its own layer again, which only its user can open', async () => {
  const [home, project] = [makeFolder(), makeFolder()];
  const folder = await usedLayer(home, project);
  expect(await usedLayer(home, project)).toBe(folder);
  expect(await usedLayer(home)).not.toBe(folder);
  expect(statSync(folder).mode & 0o777).toBe(0o700);
});

onLinux('no two claims at once get the same layer', async () => {
  const [home, project] = [makeFolder(), makeFolder()];
  const layers = await Promise.all([1, 2, 3].map(() => claim(home, project)));
  expect(new Set(layers.map(({ folder }) => folder)).size).toBe(3);
});

describe('reclaiming', () => {
  test('removes layers that are old, half removed, or whose project is gone', async () => {
    const [home, gone] = [makeFolder(), makeFolder()];
    const recent = await usedLayer(home, makeFolder(), KEPT_DAYS - 1);
    await usedLayer(home, makeFolder(), KEPT_DAYS + 1);
    await usedLayer(home, gone);
    rmSync(gone, { recursive: true });
    const half = await usedLayer(home);
    renameSync(half, `${half}.old`);
    await reclaimLayers(home);
    expect(readdirSync(layersFolder(home)).map((it) => join(layersFolder(home), it))).toEqual([
      recent,
    ]);
  });

  test('counts from the last use', async () => {
    const [home, project] = [makeFolder(), makeFolder()];
    const folder = await usedLayer(home, project, KEPT_DAYS + 1);
    (await claim(home, project)).release();
    await reclaimLayers(home);
    expect(existsSync(folder)).toBe(true);
  });

  onLinux('spares a layer that is in use', async () => {
    const home = makeFolder();
    const { folder } = await claim(home, join(makeFolder(), 'gone'));
    await reclaimLayers(home);
    expect(existsSync(folder)).toBe(true);
  });

  test("removes Go's read-only folders and an overlay's closed one, and follows no link", async () => {
    const [home, outside] = [makeFolder(), makeFolder({ kept: '' })];
    const folder = await usedLayer(home, makeFolder(), KEPT_DAYS + 1);
    writeFiles(folder, { 'mod/a.go': '', 'work/a': '' });
    symlinkSync(outside, join(folder, 'link'));
    chmodSync(join(folder, 'mod'), 0o555);
    chmodSync(join(folder, 'work'), 0);
    await reclaimLayers(home);
    expect([readdirSync(layersFolder(home)), readdirSync(outside)]).toEqual([[], ['kept']]);
  });

  test("goes on past a stray file, such as Finder's", async () => {
    const home = makeFolder();
    const folder = await usedLayer(home, makeFolder(), KEPT_DAYS + 1);
    writeFiles(layersFolder(home), { '.DS_Store': '' });
    await reclaimLayers(home);
    expect(existsSync(folder)).toBe(false);
  });
});

describe('measuring', () => {
  test('finds nothing before the first layer', async () => {
    expect(await measureLayers(makeFolder(), '/app')).toEqual({
      count: 0,
      bytes: 0,
      projectBytes: 0,
    });
  });

  test("tells this project's share, even with a folder that it cannot open", async () => {
    const [home, project, size] = [makeFolder(), makeFolder(), 1_000_000];
    const own = await usedLayer(home, project);
    writeFiles(own, { a: randomBytes(size), 'work/a': '' });
    writeFiles(await usedLayer(home), { a: randomBytes(2 * size) });
    chmodSync(join(own, 'work'), 0);
    onTestFinished(() => chmodSync(join(own, 'work'), 0o700));
    const { count, bytes, projectBytes } = await measureLayers(home, project);
    expect([count, Math.round(bytes / size), Math.round(projectBytes / size)]).toEqual([2, 3, 1]);
  });
});
