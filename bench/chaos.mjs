// Two servers and three workers, while workers are killed and frozen and the database restarts. It fails if anything is lost or repeated.
// Usage: node bench/chaos.mjs [RUNS] [FAULTS] [SEED]. It needs a build, the sandbox, curl and PostgreSQL.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { TenonClient } from 'tenon/client';
import { query } from '../test/support/postgres.mjs';
import { openRig } from './cluster-rig.mjs';

const [RUNS = 300, FAULTS = 50, SEED = 1] = process.argv.slice(2).map(Number);
const [LIMIT, CLIENTS, FREEZE_MS] = [6, 8, 18_000];
const KINDS = ['kill', 'freeze', 'database', 'kill', 'freeze'];
const dice = fc.sample(fc.noBias(fc.nat(999)), { seed: SEED, numRuns: 3 * FAULTS + 1 });
const roll = (sides) => dice.pop() % sides;

const rig = await openRig();
/** Every command reports here, from outside any workspace. */
const executions = new Map();
const counter = createServer(({ url }, response) => {
  executions.set(url, (executions.get(url) ?? 0) + 1);
  response.end();
}).listen(0, '127.0.0.1');
await once(counter, 'listening');
const tally = {
  runs: 0,
  hybrid: 0,
  refused: 0,
  handedOver: 0,
  unknown: 0,
  mostAtOnce: 0,
  slowestTakeoverMs: 0,
};
const [faults, spans] = [[], []];

const scriptOf = (n) =>
  JSON.stringify({
    ms: 200,
    calls: [
      { name: 'write_file', input: { path: `file-${n}.txt`, content: `${n}\n` } },
      {
        name: 'run_command',
        input: {
          command: `curl -sf --noproxy '' http://127.0.0.1:${counter.address().port}/${n} && sleep 0.5 && echo ${n} >> log.txt`,
        },
      },
    ],
  });

/** `read` gives a file as it is in the end. */
async function verify(n, events, read) {
  const [written, ran] = events
    .filter(({ type }) => type === 'tool.finished')
    .map(({ result }) => result);
  assert.deepEqual(
    events.filter(({ type }) => type === 'run.finished').map((it) => it.error ?? it.status),
    ['completed'],
  );
  for (const { isError, content } of [written, ran])
    assert.ok(!isError || /outcome is unknown/.test(content[0].text), content[0].text);
  if (!written.isError) assert.equal(await read(`file-${n}.txt`), `${n}`);
  if (!ran.isError)
    assert.equal((await read('log.txt')).split('\n').filter((it) => it === `${n}`).length, 1);
  assert.ok(ran.isError || executions.get(`/${n}`) === 1);
  spans.push([events[0].time, 1], [events.at(-1).time, -1]);
  for (const [k, { type, time }] of events.entries()) {
    if (type !== 'run.resumed') continue;
    tally.handedOver++;
    tally.slowestTakeoverMs = Math.max(
      tally.slowestTakeoverMs,
      Date.parse(time) - Date.parse(events[k - 2].time),
    );
  }
  tally.unknown += [written, ran].filter(({ isError }) => isError).length;
  tally.runs++;
}

async function whenAdmitted(attempt) {
  for (; ; await sleep(300)) {
    const outcome = await attempt().catch((error) =>
      /active runs/.test(error.message) ? undefined : Promise.reject(error),
    );
    if (outcome) return outcome;
    tally.refused++;
  }
}

/** A thread of those runs, which are sent through one server and watched through the other. */
async function hostedThread(numbers, [sender, watcher]) {
  const { id } = await sender.create({ environment: 'dev' });
  const stream = watcher.watch(id)[Symbol.asyncIterator]();
  const [seen, runIds] = [[], []];
  for (const n of numbers) {
    runIds.push(await whenAdmitted(() => sender.send(id, { content: scriptOf(n) })));
    for (let event; event?.type !== 'run.finished'; ) {
      event = (await stream.next()).value;
      if (event.seq) seen.push(event);
    }
  }
  await stream.return();
  assert.deepEqual(seen, await sender.read(id));
  const { branch } = await sender.get(id);
  const read = (file) => rig.run('git', ['-C', 'remote', 'show', `${branch}:${file}`]);
  for (const [k, n] of numbers.entries())
    await verify(
      n,
      seen.filter(({ runId }) => runId === runIds[k]),
      read,
    );
  const pushed = await rig.run('git', [
    '-C',
    'remote',
    'for-each-ref',
    '--format=%(objectname)',
    `refs/heads/${branch}`,
  ]);
  assert.equal(pushed, seen.findLast(({ type }) => type === 'changes.saved')?.commit ?? '');
}

async function hybridThread(n, { url }, token) {
  const cwd = mkdtempSync(join(rig.folder, 'laptop-'));
  const env = {
    PATH: process.env.PATH,
    HOME: mkdtempSync(`${cwd}-home-`),
    TENON_URL: url,
    TENON_API_KEY: token,
  };
  const output = await whenAdmitted(() =>
    rig.tenon(['--cloud', '--json', '--permissions', 'full', scriptOf(n)], { cwd, env }),
  );
  const events = output
    .split('\n')
    .map(JSON.parse)
    .filter(({ seq }) => seq);
  assert.deepEqual(
    events.map(({ seq }) => seq),
    events.map((_it, k) => k + 1),
  );
  await verify(n, events, async (file) => readFileSync(join(cwd, file), 'utf8').trim());
  tally.hybrid++;
}

/** The faults are spread over the runs. At least one worker always keeps running. */
async function injectFaults(workers) {
  const [frozen, thawing] = [new Set(), []];
  for (let k = 0; k < FAULTS; k++) {
    while (tally.runs < ((RUNS - CLIENTS) * k) / FAULTS || executions.size === 0 || frozen.size > 1)
      await sleep(100);
    await sleep(roll(1_000));
    const awake = workers.filter((it) => !frozen.has(it));
    const [kind, victim] = [KINDS[k % KINDS.length], awake[roll(awake.length)]];
    faults.push(kind);
    if (kind === 'database') {
      await rig.postgres.stop(roll(2) ? 'immediate' : 'fast');
      await rig.postgres.start();
    } else if (kind === 'kill') {
      victim.child.kill('SIGKILL');
      workers[workers.indexOf(victim)] = await rig.machine(roll(2) ? { home: victim.home } : {});
    } else {
      frozen.add(victim);
      victim.child.kill('SIGSTOP');
      thawing.push(
        sleep(FREEZE_MS).then(() => [victim.child.kill('SIGCONT'), frozen.delete(victim)]),
      );
    }
  }
  await Promise.all(thawing);
}

try {
  const began = Date.now();
  const server = { serves: true, concurrency: 0 };
  const [one, two, ...workers] = await Promise.all([server, server, {}, {}, {}].map(rig.machine));
  await rig.run('sh', [
    '-c',
    'git init -q remote && git -C remote -c user.name=B -c user.email=b@example.com commit -q --allow-empty -m Start',
  ]);
  writeFileSync(join(rig.folder, 'dev.yaml'), 'name: dev\nrepos: [app]\nhosts: [127.0.0.1]\n');
  const token = await rig.tenon(['token', 'create', '--org', 'o', '--user', 'u']);
  for (const args of [
    'repo add app remote --org o',
    'env add dev.yaml --org o',
    `org set o --max-runs ${LIMIT}`,
  ])
    await rig.tenon(args.split(' '));
  const clients = [one, two].map(({ url }) => new TenonClient({ url, token }));

  let next = 0;
  async function client(_it, k) {
    while (next < RUNS) {
      const numbers = [next++];
      if (numbers[0] % 5 !== 4 && next < RUNS) numbers.push(next++);
      await (numbers.length === 1
        ? hybridThread(numbers[0], [one, two][k % 2], token)
        : hostedThread(numbers, k % 2 ? clients : clients.toReversed()));
    }
  }
  await Promise.all([injectFaults(workers), ...Array.from({ length: CLIENTS }, client)]);

  assert.ok(
    [...executions.values()].every((count) => count === 1),
    'A command ran twice.',
  );
  spans
    .sort(([a, x], [b, y]) => a.localeCompare(b) || x - y)
    .reduce((open, [, change]) => {
      tally.mostAtOnce = Math.max(tally.mostAtOnce, open + change);
      return open + change;
    }, 0);
  assert.ok(tally.mostAtOnce <= LIMIT, 'The run limit was passed.');
  assert.deepEqual(await query(rig.databaseUrl, 'select * from runs'), []);
  const counts = Object.fromEntries(
    KINDS.map((kind) => [kind, faults.filter((it) => it === kind).length]),
  );
  console.log(
    JSON.stringify({ ...tally, faults: counts, seconds: Math.round((Date.now() - began) / 1_000) }),
  );
} finally {
  counter.close();
  await rig.close();
}
