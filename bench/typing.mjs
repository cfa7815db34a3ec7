// How long a key takes to appear in the interactive agent. It needs a build, and util-linux's `script`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const STEPS = 1_000;
const CLI = fileURLToPath(new URL('../dist/cli.cjs', import.meta.url));

/** A model that reads `STEPS` times without a pause, and then answers. */
async function startModel() {
  let steps = 0;
  const server = createServer(async (request, response) => {
    await once(request.resume(), 'end');
    if (request.method === 'GET') return response.writeHead(404).end();
    const input = JSON.stringify({ path: 'lines.txt', offset: ++steps, limit: 5 });
    const call = { index: 0, id: `c${steps}`, function: { name: 'read_file', arguments: input } };
    const delta = steps > STEPS ? { content: 'FINISHED' } : { tool_calls: [call] };
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(`data: ${JSON.stringify({ choices: [{ delta, finish_reason: 'stop' }] })}\n\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
}

function openTerminal([columns, rows], flags, options) {
  const command = `stty cols ${columns} rows ${rows}; exec "${process.execPath}" "${CLI}" ${flags}`;
  const child = spawn('script', ['-qec', command, '/dev/null'], options);
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    output += text;
  });
  /** Types the keys, and gives the milliseconds until the text is shown. */
  async function time(keys, text) {
    const [from, began] = [output.length, performance.now()];
    child.stdin.write(keys);
    const signal = AbortSignal.timeout(60_000);
    while (!output.includes(text, from)) await once(child.stdout, 'data', { signal });
    return performance.now() - began;
  }
  async function typeUntil(isOver) {
    const times = [];
    for (let n = 0; !isOver(n, output); n++) {
      const letter = String.fromCodePoint(0x3b1 + (n % 16));
      times.push(await time(`\x7f${letter}`, letter));
      await sleep(40);
    }
    await time('\x7f', '›');
    const at = (share) => times.sort((a, b) => a - b)[Math.ceil(share * times.length) - 1];
    return `median ${at(0.5).toFixed(0)} ms, 99th percentile ${at(0.99).toFixed(0)} ms`;
  }
  const quit = () => Promise.all([child.stdin.write('\x04'), once(child, 'close')]);
  return { time, typeUntil, quit };
}

for (const size of [
  [80, 24],
  [200, 50],
]) {
  const home = mkdtempSync(join(tmpdir(), 'tenon-typing-'));
  const cwd = join(home, 'project');
  mkdirSync(cwd);
  writeFileSync(
    join(cwd, 'lines.txt'),
    Array.from({ length: 2 * STEPS }, (_, n) => `line ${n}\n`).join(''),
  );
  const server = await startModel();
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    TERM: 'xterm',
    OPENAI_COMPATIBLE_BASE_URL: url,
  };
  const report = (what, figure) => console.log(`${size.join('×')}  ${what}: ${figure}`);

  const first = openTerminal(size, `--max-steps ${2 * STEPS} --context-window 1000000`, {
    cwd,
    env,
  });
  report('launch to editor', `${(await first.time('', 'Give a task')).toFixed(0)} ms`);
  report('new thread', await first.typeUntil((n) => n === 200));
  await first.time('Go\r', 'Esc stops');
  report('during the run', await first.typeUntil((_n, output) => output.includes('FINISHED')));
  await first.quit();

  const second = openTerminal(size, '--continue', { cwd, env });
  report(
    `launch to the end of ${STEPS} steps`,
    `${(await second.time('', 'FINISHED')).toFixed(0)} ms`,
  );
  report(`after ${STEPS} steps`, await second.typeUntil((n) => n === 200));
  await second.quit();
  server.close();
  rmSync(home, { recursive: true });
}
