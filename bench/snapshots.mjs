// What snapshots add to a step, in small and large projects: node bench/snapshots.mjs
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { bundleChangeLog } from '../test/fixtures/snapshots-bundle.js';

const PROJECTS = [
  ['500 files', 500, true],
  ['50,000 files', 50_000, true],
  ['50,000 without git', 50_000, false],
];
const ROUNDS = 15;
const STATUS = ['status', '--porcelain', '--untracked-files=all', '--no-renames'];
const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'tenon-bench-')));
const env = { PATH: process.env.PATH, HOME: scratch };

try {
  const { ChangeLog } = await import(await bundleChangeLog(scratch));
  const results = {};
  for (const [name, count, hasGit] of PROJECTS) {
    results[name] = await measure(ChangeLog, createProject(count, hasGit), hasGit);
  }
  const columns = Object.entries(results);
  const rowOf = (row) => Object.fromEntries(columns.map(([name, it]) => [name, it[row] ?? '']));
  console.table(Object.fromEntries(Object.keys(columns[0][1]).map((row) => [row, rowOf(row)])));
  console.log(`Times are medians in ms. Load average: ${loadavg()[0].toFixed(1)}`);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}

async function measure(ChangeLog, root, hasGit) {
  const home = `${root}-home`;
  // Files and folders that have only just changed are read again each time.
  await sleep(2500);
  const open = () => new ChangeLog({ place: { root, cwd: root }, home, env });
  let history = open();
  const file = join(root, 'part-0/module-0/file-0.ts');
  const nothing = () => undefined;
  const edit = () => writeFileSync(file, randomBytes(100));
  const create = () => writeFileSync(`${file}.${randomBytes(4).toString('hex')}`, 'new');
  const commit = () => git(root, 'commit', '--quiet', '--allow-empty', '--all', '--message=Step');
  let runs = 0;
  /** The time that recording adds to the work. */
  const step = (scope, work) => async () => {
    const owner = { threadId: 'thread', runId: `run-${runs}` };
    const start = performance.now();
    const { value, warnings } = await history.record(owner, scope, () => timed(work));
    if (warnings.length > 0) throw new Error(warnings.join('\n'));
    return performance.now() - start - value;
  };
  const command = (work, text = './script.sh') => step({ command: text, cwd: root }, work);
  const inLaterProcess = async () => {
    await history.close();
    history = open();
    return command(nothing)();
  };
  const undo = async () => {
    runs++;
    await command(edit)();
    return timed(() => history.undo({ direction: 'undo' }));
  };
  try {
    return {
      'first snapshot': await median(1, command(nothing)),
      'later process': await median(5, inLaterProcess),
      'command, no change': await median(ROUNDS, command(nothing)),
      'command, one change': await median(ROUNDS, command(edit)),
      'command, new file': await median(ROUNDS, command(create)),
      'file tool': await median(ROUNDS, step([file], edit)),
      ...(hasGit && { commit: await median(5, command(commit, 'git commit -am Step')) }),
      undo: await median(5, undo),
      'store, MB': Math.ceil(Number.parseInt(execFileSync('du', ['-sk', home]), 10) / 1024),
      // A yardstick that slows down with the machine as the others do.
      ...(hasGit && {
        'git status': await median(ROUNDS, () => timed(() => git(root, ...STATUS))),
      }),
    };
  } finally {
    await history.close();
  }
}

/** Files of 4 kB, twenty to a folder. */
function createProject(count, hasGit) {
  const root = mkdtempSync(join(scratch, 'project-'));
  for (let index = 0; index < count; index++) {
    const folder = `part-${Math.floor(index / 1000)}/module-${Math.floor(index / 20)}`;
    const path = join(root, folder, `file-${index}.ts`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `export const value = '${randomBytes(500).toString('hex')}';\n`.repeat(4));
  }
  writeFileSync(join(root, '.gitignore'), 'dist/\n*.log\n');
  if (!hasGit) return root;
  git(root, 'init', '--quiet');
  // The threshold sends the files into one pack, which is quicker to write.
  git(root, '-c', 'core.bigFileThreshold=1', 'add', '--all');
  git(root, 'commit', '--quiet', '--message=Start');
  return root;
}

function git(cwd, ...args) {
  const settings = ['user.name=Bench', 'user.email=bench@example.com', 'maintenance.auto=false'];
  const flags = settings.flatMap((setting) => ['-c', setting]);
  execFileSync('git', [...flags, ...args], { cwd, env, stdio: 'ignore' });
}

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function median(rounds, measureOnce) {
  const times = [];
  for (let round = 0; round < rounds; round++) times.push(await measureOnce());
  return Number(times.sort((a, b) => a - b)[rounds >> 1].toFixed(1));
}
