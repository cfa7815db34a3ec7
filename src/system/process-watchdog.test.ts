import { once } from 'node:events';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { beforeEach, expect, it } from 'vitest';
import { eventually, launch } from '../../test/support/command.js';
import { trackProcesses } from '../../test/support/crash-processes.js';
import { makeFolder } from '../../test/support/folders.js';
import { requireProgram } from '../../test/support/programs.js';

const contents = `
  import { localExecutor } from '../workspace/commands/local-executor.js';
  const request = { command: process.argv[2], cwd: '.', env: process.env, onOutput() {} };
  await (await localExecutor(request)).exited;
  console.log('started');
  process.stdin.resume();
`;
const outfile = join(makeFolder(), 'host.mjs');
const stdin = { contents, resolveDir: import.meta.dirname };
buildSync({ stdin, outfile, bundle: true, platform: 'node', format: 'esm' });

beforeEach((context) => {
  if (process.platform !== 'linux') context.skip('only Linux shows what a daemon inherited');
  requireProgram(context, 'setsid', 'true');
});

/** A host whose command has ended, and left a daemon that runs `script`. */
async function hostWithDaemon(script) {
  const processes = trackProcesses();
  const command = `(setsid sh -c "${script}" >/dev/null 2>&1 &)`;
  const options = { cwd: makeFolder(), env: processes.env, input: null };
  const { child } = launch([process.execPath, outfile, command], options);
  await once(child.stdout, 'data');
  await eventually(() => expect(processes.commands()).toContain('sleep 600'));
  return { child, processes, folder: options.cwd };
}

it.each([
  ['is killed', (child) => child.kill('SIGKILL')],
  ['exits', (child) => child.stdin.end()],
])('ends a daemon that ignores TERM when its host %s', async (_, end) => {
  const { child, processes } = await hostWithDaemon("trap '' TERM; sleep 600; :");
  end(child);
  await eventually(() => expect(processes.commands()).toEqual([]));
});

it('ends a daemon that keeps starting children', async () => {
  const script = "trap '' TERM; for n in \\$(seq 200); do setsid sleep 600 & sleep 0.01; done";
  const { child, processes } = await hostWithDaemon(script);
  child.kill('SIGKILL');
  await eventually(() => expect(processes.commands()).toEqual([]));
});

it("spares another host's daemon, and a process that only mentions the mark", async () => {
  const killed = await hostWithDaemon('env | grep ^TENON_PARENT_ > mark; sleep 600; :');
  const other = await hostWithDaemon('sleep 600; :');
  const bystanders = trackProcesses();
  const script = 'NOTE=$(cat mark) exec sleep 600';
  launch(['sh', '-c', script], { cwd: killed.folder, env: bystanders.env });
  await eventually(() => expect(bystanders.commands()).toEqual(['sleep 600']));

  killed.child.kill('SIGKILL');
  await eventually(() => expect(killed.processes.commands()).toEqual([]));
  expect(other.processes.commands()).toContain('sleep 600');
  expect(bystanders.commands()).toEqual(['sleep 600']);
});
