// From a message to the first model request in a hosted thread, and the memory of each that runs.
// Usage: node bench/hosted.mjs [FILES]. It needs a build, Linux and the sandbox.
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { TenonClient } from 'tenon/client';
import { startServer } from 'tenon/server';
import { scriptedModel } from 'tenon/testing';

const FILES = Number(process.argv[2] ?? 10_000);
const ROUNDS = 5;
const folder = mkdtempSync(join(tmpdir(), 'tenon-hosted-'));
const source = join(folder, 'source');
const env = { PATH: process.env.PATH, HOME: folder };
const git = (...args) =>
  execFileSync(
    'git',
    ['-c', 'user.name=B', '-c', 'user.email=b@example.com', '-c', 'gc.auto=0', ...args],
    { cwd: source, env },
  );
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

function makeRepository() {
  for (let n = 0; n < FILES; n++) {
    mkdirSync(join(source, `d${n % 500}`), { recursive: true });
    writeFileSync(
      join(source, `d${n % 500}`, `f${n}.txt`),
      randomBytes(2_000).toString('hex').replace(/.{80}/g, '$&\n'),
    );
  }
  git('init', '--quiet');
  git('add', '--all');
  git('commit', '--quiet', '-m', 'Start');
  git('gc', '--quiet');
}

/** The memory of all descendant processes, in MB. Shared pages are split among those that share them. */
function memoryBelow(pid = process.pid) {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8')
    .split(' ')
    .filter(Boolean);
  const own = (child) =>
    Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${child}/smaps_rollup`, 'utf8'))[1]) / 1_024;
  return children.reduce((sum, child) => sum + own(child) + memoryBelow(child), 0);
}

makeRepository();
let onRequest;
const model = scriptedModel(() => new Promise(() => onRequest()));
const server = await startServer({ port: 0, home: join(folder, 'home'), model, log() {} });
try {
  await server.addRepo('bench', { name: 'big', url: source });
  const client = new TenonClient({
    url: server.url,
    token: await server.createToken({ org: 'bench', user: 'bench' }),
  });
  async function timeToRequest() {
    const { id } = await client.create({ repo: 'big' });
    const asked = new Promise((resolve) => {
      onRequest = resolve;
    });
    const began = performance.now();
    await client.send(id, { content: 'Go' });
    await asked;
    return performance.now() - began;
  }
  const cold = await timeToRequest();
  const [warm, clones] = [[], []];
  for (let n = 0; n < ROUNDS; n++) {
    const began = performance.now();
    git('clone', '--quiet', '.', join(folder, `clone-${n}`));
    clones.push(performance.now() - began);
    warm.push(await timeToRequest());
  }
  const seconds = (ms) => `${(ms / 1_000).toFixed(2)} s`;
  console.log(`${FILES} files. A plain local clone: ${seconds(median(clones))}`);
  console.log(
    `cold: ${seconds(cold)}\nwarm: ${seconds(median(warm))}, where the aim is ${seconds(2 * median(clones) + 1_000)}`,
  );
  console.log(`memory of each running thread: ${Math.round(memoryBelow() / (ROUNDS + 1))} MB`);
} finally {
  await server.close();
  rmSync(folder, { recursive: true, force: true });
}
