// What a call costs in a hosted thread on Postgres, and what the database holds after 200 of them.
// Usage: node bench/checkpoints.mjs [FILES]. It needs a build, PostgreSQL and the sandbox.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TenonClient } from 'tenon/client';
import { query } from '../test/support/postgres.mjs';
import { openRig } from './cluster-rig.mjs';

const [FILES, CALLS] = [Number(process.argv[2] ?? 1_000), 200];
const pathOf = (n) => `src/${Math.floor(n / 50)}/${n}.txt`;
const command = (text) => ({ name: 'run_command', input: { command: text } });
const CASES = {
  'write_file of a new file': (n) => ({
    name: 'write_file',
    input: { path: `new/${n}.txt`, content: `Step ${n}\n` },
  }),
  'a command that rewrites 20 kB': (n) =>
    command(`head -c 15000 /dev/urandom | base64 > ${pathOf(n % 5)} # ${n}`),
  'a command that changes nothing': (n) => command(`echo ${n}`),
};

const rig = await openRig({ isDurable: true });
try {
  const repository = join(rig.folder, 'app');
  for (let n = 0; n < FILES; n++) {
    mkdirSync(join(repository, pathOf(n), '..'), { recursive: true });
    writeFileSync(join(repository, pathOf(n)), `File ${n}\n`.repeat(100));
  }
  const commit = 'git -c user.name=A -c user.email=a@example.test -c gc.auto=0 commit -qm Start';
  await rig.run('sh', ['-ec', `git init -qb main; git add .; ${commit}`], { cwd: repository });
  const roles = [{ serves: true, concurrency: 0 }, { concurrency: 1 }];
  const [{ url }] = await Promise.all(roles.map(rig.machine));
  const token = await rig.tenon(['token', 'create', '--org', 'o', '--user', 'u']);
  await rig.tenon(['repo', 'add', 'app', repository, '--org', 'o']);
  const client = new TenonClient({ url, token });

  for (const [name, callOf] of Object.entries(CASES)) {
    const { id } = await client.create({ repo: 'app' });
    const events = client.watch(id);
    const calls = Array.from({ length: CALLS }, (_it, n) => callOf(n));
    const stored = async () => {
      const sizes = 'select count(*), sum(length(body)) from packs where thread_id = $1';
      const [{ count, sum }] = await query(rig.databaseUrl, sizes, [id]);
      return `${count} packs of ${(sum / 1_000).toFixed(0)} kB`;
    };
    const times = [performance.now()];
    let during;
    await client.send(id, { content: JSON.stringify({ ms: 0, calls }) });
    for await (const { type, error } of events) {
      if (type === 'tool.finished') times.push(performance.now());
      if (times.length > CALLS - 5) during ??= stored();
      if (error) throw new Error(error.message);
      if (type === 'run.finished') break;
    }
    const each = (times.at(-1) - times[1]) / (times.length - 2);
    console.log(
      `${name}: ${each.toFixed(0)} ms for each of ${times.length - 1} steps, the first after ${(times[1] - times[0]).toFixed(0)} ms. ${await during} near the end, and ${await stored()} after the run`,
    );
  }
  await client.close();
} finally {
  await rig.close();
}
