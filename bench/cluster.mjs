// Runs per second with one, two and four workers, and what ten times the stored threads cost.
// Usage: node bench/cluster.mjs. It needs a build and PostgreSQL.
import { readFileSync } from 'node:fs';
import { TenonClient } from 'tenon/client';
import { query } from '../test/support/postgres.mjs';
import { openRig } from './cluster-rig.mjs';

const [CONCURRENCY, REPLY_MS, STEPS, WAVES] = [8, 1_000, 3, 5];
const SIZES = [10_000, 100_000];

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const scriptOf = (steps, ms) =>
  JSON.stringify({
    ms,
    calls: Array.from({ length: steps - 1 }, (_it, n) => ({
      name: 'update_todos',
      input: { todos: [{ text: `Step ${n}`, status: 'pending' }] },
    })),
  });

async function withCluster(workers, work) {
  const rig = await openRig({ isDurable: true });
  try {
    const roles = [
      { serves: true, concurrency: 0 },
      ...Array(workers).fill({ concurrency: CONCURRENCY }),
    ];
    const machines = await Promise.all(roles.map(rig.machine));
    const token = await rig.tenon(['token', 'create', '--org', 'o', '--user', 'u']);
    await rig.tenon(['org', 'set', 'o', '--max-runs', '10000']);
    return await work(new TenonClient({ url: machines[0].url, token }), rig, machines);
  } finally {
    await rig.close();
  }
}

async function run(client, steps, ms) {
  const { id } = await client.create();
  const events = client.watch(id);
  await client.send(id, { content: scriptOf(steps, ms) }, { options: { maxSteps: steps } });
  for await (const { type, error } of events) {
    if (type === 'run.finished') return error ? Promise.reject(new Error(error.message)) : id;
  }
}

/** The CPU time in ms of the database's sessions, and of each machine. */
async function processorTimes({ databaseUrl }, machines) {
  const ticks = (pid) =>
    readFileSync(`/proc/${pid}/stat`, 'utf8')
      .split(') ')[1]
      .split(' ')
      .slice(11, 15)
      .reduce((sum, it) => sum + Number(it), 0);
  const sessions = await query(
    databaseUrl,
    'select pid from pg_stat_activity where pid != pg_backend_pid()',
  );
  const parent = readFileSync(`/proc/${sessions[0].pid}/stat`, 'utf8').split(') ')[1].split(' ')[1];
  const own = await Promise.all(machines.map((it) => it.usage()));
  return [
    10 * [parent, ...sessions.map(({ pid }) => pid)].map(ticks).reduce((a, b) => a + b),
    ...own.map(({ cpu }) => (cpu.user + cpu.system) / 1_000),
  ];
}

for (const workers of [1, 2, 4]) {
  await withCluster(workers, async (client) => {
    const wave = (count) =>
      Promise.all(Array.from({ length: count }, () => run(client, STEPS, REPLY_MS)));
    await wave(workers * CONCURRENCY);
    const [count, began] = [WAVES * workers * CONCURRENCY, performance.now()];
    await wave(count);
    const ideal = (workers * CONCURRENCY) / ((STEPS * REPLY_MS) / 1_000);
    console.log(
      `${workers} workers: ${(count / ((performance.now() - began) / 1_000)).toFixed(2)} runs/s, of at best ${ideal.toFixed(2)}`,
    );
  });
}

await withCluster(1, async (client, rig, machines) => {
  const sample = await run(client, STEPS, 0);
  for (let n = 0; n < 5; n++) await run(client, 100, 0);
  let stored = 0;
  for (const size of SIZES) {
    const copies = `generate_series(${stored + 1}, ${size}) as n`;
    const time = `to_char(timestamp '2020-01-01' + n * interval '1 minute', 'YYYY-MM-DD"T"HH24:MI:SS.000"Z"')`;
    await query(
      rig.databaseUrl,
      `
      insert into threads (id, title, project, created_at, updated_at, last_seq) select md5(n::text), title, project, ${time}, ${time}, last_seq from threads, ${copies} where id = '${sample}';
      insert into thread_owners (thread_id, org_id, user_id, kind, agent, active_at) select md5(n::text), org_id, user_id, kind, agent, ${time} from thread_owners, ${copies} where thread_id = '${sample}';
      insert into events select md5(n::text), seq, left(body, 300) from events, ${copies} where thread_id = '${sample}';
      insert into inbox (thread_id, id) select md5(n::text), 'taken' from ${copies}`,
    );
    for (const statement of ['vacuum analyze', 'checkpoint'])
      await query(rig.databaseUrl, statement);
    stored = size;
    const timed = async (count, work) => {
      const times = [];
      for (let began = performance.now(); times.length < count; began = performance.now())
        times.push(await work().then(() => performance.now() - began));
      return median(times);
    };
    const before = await processorTimes(rig, machines);
    const step = (await timed(9, () => run(client, 100, 0))) / 100;
    const [database, server, worker] = (await processorTimes(rig, machines)).map((it, n) =>
      ((it - before[n]) / 900).toFixed(1),
    );
    const list = await timed(301, () => client.list({ limit: 200 }));
    console.log(
      `${size} threads: a step ${step.toFixed(1)} ms, the list ${list.toFixed(1)} ms. Processor ms for a step: database ${database}, server ${server}, worker ${worker}`,
    );
  }
});
