// Many hybrid threads streaming at once on one `tenon serve`. Usage: node bench/server.mjs [THREADS]
// It needs a build, and Linux for the server's memory. The model and every client share this process, and so one clock.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const THREADS = Number(process.argv[2] ?? 200);
const [STEPS, DELTAS, DELTA_MS] = [5, 100, 50];
const CLONE = fileURLToPath(new URL('..', import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'tenon-server-'));

/** Each reply is a stream of its own times of sending, and all but the last then read a file. */
async function startModel() {
  const counts = { streaming: 0, most: 0 };
  const server = createServer(async (request, response) => {
    if (request.method === 'GET') return response.writeHead(404).end();
    const step =
      (await json(request)).messages.filter(({ role }) => role === 'assistant').length + 1;
    const send = (delta, finish_reason = null) =>
      response.write(`data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    counts.most = Math.max(counts.most, ++counts.streaming);
    for (let n = 0; n < DELTAS; n++) {
      send({ content: `${performance.now().toFixed(1)} ` });
      await sleep(DELTA_MS);
    }
    counts.streaming--;
    const read = { name: 'read_file', arguments: JSON.stringify({ path: 'a.txt', offset: step }) };
    send(
      step < STEPS ? { tool_calls: [{ index: 0, id: `c${step}`, function: read }] } : {},
      'stop',
    );
    response.end('data: [DONE]\n\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, counts, url: `http://127.0.0.1:${server.address().port}/v1` };
}

async function startTenon(modelUrl) {
  const env = {
    PATH: process.env.PATH,
    HOME: join(folder, 'server'),
    OPENAI_COMPATIBLE_BASE_URL: modelUrl,
  };
  const cli = join(CLONE, 'dist/cli.cjs');
  const tenon = (...args) =>
    execFileSync(process.execPath, [cli, ...args], { env, encoding: 'utf8' });
  const token = tenon('token', 'create', '--org', 'bench', '--user', 'bench').trim();
  tenon('org', 'set', 'bench', '--max-runs', String(THREADS));
  const child = spawn(process.execPath, [cli, 'serve', '--port', '0'], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [line] = await once(createInterface(child.stdout), 'line');
  return { child, token, url: JSON.parse(line).url };
}

/** The command's own client, which the package does not export. */
async function loadClient() {
  const outfile = join(CLONE, 'node_modules/.cache/tenon-bench-client.mjs');
  const contents = `export * from './src/threads/hybrid/hybrid-threads.ts'; export * from './src/threads/open-project.ts';
    export { clientFor } from './src/cli/server/connect.ts';`;
  await build({
    stdin: { contents, resolveDir: CLONE },
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    outfile,
  });
  return import(pathToFileURL(outfile));
}

const model = await startModel();
const { child, ...login } = await startTenon(model.url);
const cwd = join(folder, 'project');
mkdirSync(cwd);
writeFileSync(join(cwd, 'a.txt'), 'A line of a file that the model reads.\n'.repeat(200));
process.env.TENON_HOME = join(folder, 'laptop');
const { HybridThreads, openProject, clientFor } = await loadClient();
const delays = [];

/** Returns how many deltas and stored events the client missed. */
async function runOne() {
  const project = () => openProject({ cwd, permissions: 'full' });
  const threads = new HybridThreads({ client: clientFor(login), openProject: project });
  const { id } = await threads.create({ title: 'Bench' });
  const events = threads.watch(id, { after: 0, signal: new AbortController().signal });
  await threads.send(id, { content: 'Go', agent: 'agent' });
  let [deltas, lastSeq, missed] = [0, 0, 0];
  for await (const event of events) {
    for (const sent of event.type === 'text.delta' ? event.text.trim().split(' ') : []) {
      delays.push(performance.now() - Number(sent));
      deltas++;
    }
    if (event.seq) [missed, lastSeq] = [missed + Math.abs(event.seq - lastSeq - 1), event.seq];
    if (event.error || event.result?.isError) throw new Error(JSON.stringify(event));
    if (event.type === 'run.finished') break;
  }
  await threads.close();
  return missed + Math.abs(STEPS * DELTAS - deltas);
}

try {
  const began = performance.now();
  const lost = (await Promise.all(Array.from({ length: THREADS }, runOne))).reduce((a, b) => a + b);
  const seconds = (performance.now() - began) / 1_000;
  const [, peak] = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'));
  const at = (share) =>
    delays.sort((a, b) => a - b)[Math.ceil(share * delays.length) - 1].toFixed(0);
  console.log(
    `${THREADS} threads, ${model.counts.most} streaming at once, ${delays.length} deltas in ${seconds.toFixed(0)} s`,
  );
  console.log(
    `events lost or repeated: ${lost}\npeak memory of the server: ${Math.round(peak / 1_024)} MB`,
  );
  console.log(
    `model to client: median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms, 99th ${at(0.99)} ms`,
  );
} finally {
  child.kill('SIGKILL');
  model.server.close().closeAllConnections();
  rmSync(folder, { recursive: true });
}
