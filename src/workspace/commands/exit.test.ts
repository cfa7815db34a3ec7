import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { buildSync } from 'esbuild';
import { expect, it, vi } from 'vitest';
import { makeFolder } from '../../../test/support/folders.js';
import { isGroupAlive } from '../../system/process-group.js';

// It leaves a child that ignores TERM, one in a process group of its own, a program that waits in
// a terminal, and a scratch folder.
const contents = `
  import { closeSync, writeSync } from 'node:fs';
  import { Commands } from './commands.js';
  const commands = new Commands(process.env);
  const options = { cwd: '.', timeoutMs: 30000, signal: new AbortController().signal, onOutput() {} };
  const script = "seq 99999; (trap '' TERM; sleep 600) & set -m; sleep 600 &";
  const { survivors } = await commands.run(script, options);
  const { job: repl } = await commands.run("trap '' HUP TERM; sleep 600 & read -p '> ' a; wait", { ...options, tty: true });
  writeSync(1, JSON.stringify({ job: survivors, repl, scratch: commands.scratch }));
  closeSync(1);
  process.stdin.on('end', () => process.argv[2] === 'close' ? commands.close() : process.exit()).resume();
`;
const outfile = join(makeFolder(), 'host.mjs');
const stdin = { contents, resolveDir: import.meta.dirname };
buildSync({ stdin, outfile, bundle: true, platform: 'node', format: 'esm' });

it.concurrent.each(['close', 'exit', 'SIGTERM', 'SIGKILL'])(
  'leaves nothing behind after %s',
  async (ending) => {
    const host = spawn(process.execPath, [outfile, ending], { stdio: ['pipe', 'pipe', 'inherit'] });
    const { job, repl, scratch } = JSON.parse(await text(host.stdout));
    const leftovers = () => [isGroupAlive(job), isGroupAlive(repl), existsSync(scratch)];
    expect(leftovers()).toEqual([true, true, true]);

    if (ending.startsWith('SIG')) host.kill(ending);
    else host.stdin.end();
    await once(host, 'exit');
    await vi.waitFor(() => expect(leftovers()).toEqual([false, false, false]), 30_000);
  },
);
