// What snapshots add to a step, in a small repository and a large one: node bench/snapshots.mjs
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { bundleHistory } from '../test/fixtures/snapshots-bundle.js';

const ROUNDS = 15;
const STATUS = ['status', '--porcelain', '--untracked-files=all', '--no-renames'];
const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'tenon-bench-')));
const env = { PATH: process.env.PATH, HOME: scratch };

try {
  const { History } = await import(await bundleHistory(scratch));
  const results = {};
  for (const count of [200, 50_000]) results[`${count} files`] = await measure(History, count);
  console.table(results);
  console.log(`Times are medians in ms. Load average: ${loadavg()[0].toFixed(1)}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}

async function measure(History, count) {
  const root = createRepository(count);
  const home = join(scratch, `home-${count}`);
  // Files and folders that have only just changed are read again each time.
  await sleep(2500);
  const open = () => new History({ place: { root, cwd: root }, home, env });
  const history = open();
  const quiet = { cwd: root, env, stdio: 'ignore' };
  const file = join(root, 'part-0/module-0/file-0.ts');
  const edit = async () => writeFileSync(file, randomBytes(100));
  const create = async () => writeFileSync(`${file}.${randomBytes(4).toString('hex')}`, 'new');
  const step = (scope, work) => async () => {
    const { warnings } = await history.record({ threadId: 'thread', runId: 'run' }, scope, work);
    if (warnings.length > 0) throw new Error(warnings.join('\n'));
  };
  return {
    'first snapshot': await median(1, () => history.fingerprint()),
    'store, MB': Math.ceil(Number.parseInt(execFileSync('du', ['-sk', home]), 10) / 1024),
    'new process': await median(5, () => open().fingerprint()),
    'command, no change': await median(ROUNDS, step('anywhere', sleep)),
    'command, one change': await median(ROUNDS, step('anywhere', edit)),
    'command, new file': await median(ROUNDS, step('anywhere', create)),
    'file tool': await median(ROUNDS, step([file], edit)),
    undo: await median(1, () => history.undo({ direction: 'undo' })),
    // A yardstick that slows down with the machine as the others do.
    'git status': await median(ROUNDS, () => execFileSync('git', STATUS, quiet)),
  };
}

/** Files of 4 kB, twenty to a folder. */
function createRepository(count) {
  const root = join(scratch, `project-${count}`);
  for (let index = 0; index < count; index++) {
    const folder = `part-${Math.floor(index / 1000)}/module-${Math.floor(index / 20)}`;
    const path = join(root, folder, `file-${index}.ts`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `export const value = '${randomBytes(500).toString('hex')}';\n`.repeat(4));
  }
  writeFileSync(join(root, '.gitignore'), 'dist/\n*.log\n');
  execFileSync('git', ['init', '--quiet'], { cwd: root, env });
  // The threshold sends the files into one pack, which is quicker to write.
  execFileSync('git', ['-c', 'core.bigFileThreshold=1', 'add', '--all'], { cwd: root, env });
  return root;
}

async function median(rounds, work) {
  const times = [];
  for (let round = 0; round < rounds; round++) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return Math.round(times.sort((a, b) => a - b)[rounds >> 1]);
}
