// How the built command grows with the repository and with the thread. Usage: node bench/scale.mjs. Linux only.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { tenon } from './race/agents.mjs';
import { measureRun } from './race/measure-run.mjs';
import { CLI, makeFolder, makeRepository, median } from './scratch.mjs';

const ROUNDS = 5;
const times = (count, make) => Array.from({ length: count }, (_it, n) => make(n));

async function medianOf(work) {
  const values = [];
  while (values.length < ROUNDS) values.push(await work());
  return Math.round(median(values));
}

async function ofRepository(size) {
  const text = () => randomBytes(1_000).toString('hex').replace(/.{80}/g, '$&\n');
  const cwd = makeRepository(
    Object.fromEntries(
      times(size, (n) => [
        `part-${n % 50}/module-${Math.floor(n / 1_000)}/file-${n}.txt`,
        `${text()}\nneedle-${n}.\n`,
      ]),
    ),
  );
  // Git and Tenon both read again whatever has only just changed.
  await sleep(2_500);
  execFileSync('git', ['status', '--short'], { cwd });
  const [place, agent] = [{ cwd, home: makeFolder() }, tenon('--no-checks', 'Go')];
  const writes = (count) =>
    times(count, (n) => ({
      call: agent.shell(
        `echo ${randomBytes(4).toString('hex')} > part-${n}/new.txt && echo wrote-${n}.`,
      ),
      proof: `wrote-${n}.`,
    }));
  const searches = times(9, (n) => ({
    call: { name: 'search', input: { pattern: `needle-${n}\\.` } },
    proof: `file-${n}.txt`,
  }));
  return {
    'The first command that writes, ever': Math.round(
      (await measureRun(agent, place, writes(1))).gaps[0],
    ),
    'The first in a later start': await medianOf(
      async () => (await measureRun(agent, place, writes(1))).gaps[0],
    ),
    'Each one after it': Math.round(median((await measureRun(agent, place, writes(15))).gaps)),
    'Launch to first request': await medianOf(
      async () => (await measureRun(agent, place, [])).launch,
    ),
    'A search': Math.round(median((await measureRun(agent, place, searches)).gaps)),
    'tenon undo, of three files': await medianOf(async () => {
      await measureRun(agent, place, writes(3));
      const began = performance.now();
      execFileSync(process.execPath, [CLI, 'undo'], {
        cwd,
        env: { PATH: process.env.PATH, HOME: place.home },
        stdio: 'ignore',
      });
      return performance.now() - began;
    }),
  };
}

async function ofThread(events) {
  const count = Math.round(events / 3);
  const place = {
    cwd: makeRepository(
      Object.fromEntries(
        times(count, (n) => [`files/${n}.txt`, `proof-${n}.\n${'A line.\n'.repeat(20)}`]),
      ),
    ),
    home: makeFolder(),
  };
  const agent = tenon('--session', 'long', 'Go');
  await measureRun(
    agent,
    place,
    times(count, (n) => ({ call: agent.read(`files/${n}.txt`), proof: `proof-${n}.` })),
  );
  return {
    'Launch to first request': await medianOf(
      async () => (await measureRun(agent, place, [])).launch,
    ),
  };
}

console.log('Medians, in ms');
for (const size of [5_000, 50_000]) console.log(`${size} files:`, await ofRepository(size));
for (const size of [1_000, 10_000])
  console.log(`A thread of ${size} events:`, await ofThread(size));
