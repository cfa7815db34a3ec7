import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { makeFolder } from '../../../test/support/folders.js';
import { pathWithoutSandbox, requireSandbox, startSandbox } from '../../../test/support/sandbox.js';
import { diagnose, SandboxUnavailable } from './unavailable.js';

async function open(layout) {
  const sandbox = await startSandbox({ env: process.env, ...layout });
  onTestFinished(() => sandbox.close());
  return async (command) => {
    let output = '';
    const onOutput = (text) => {
      output += text;
    };
    const request = { command, cwd: layout.writable[0], env: process.env, onOutput };
    const { exited, ended } = await sandbox.run(request);
    await ended;
    return { code: await exited, output };
  };
}

it('shows only the folders of its layout', async (context) => {
  await requireSandbox(context);
  const [work, shown, other] = [{}, { a: 'shown' }, { a: 'private' }].map(makeFolder);
  const run = await open({ writable: [work], readOnly: [shown] });

  const { output } = await run(`touch made "$TMPDIR/made"; cat ${shown}/a ${other}/a`);

  expect(output).toMatch(/^showncat: /);
  expect(readdirSync(work)).toEqual(['made']);
});

it.runIf(process.platform === 'linux')('works in a folder with any name', async (context) => {
  await requireSandbox(context);
  const name = `[id] it's "a,b:c" $HOME *`;
  const work = join(makeFolder({ [`${name}/a`]: '' }), name);
  const run = await open({ writable: [work] });
  expect(await run('mv a b')).toEqual({ code: 0, output: '' });
  expect(readdirSync(work)).toEqual(['b']);
});

it('starts again after a command has killed the executor', async (context) => {
  await requireSandbox(context);
  const run = await open({ writable: [makeFolder()] });
  const parentOf = (pid) =>
    `$(ps -o ppid= -p ${pid} 2>/dev/null || cut -d' ' -f4 /proc/${pid}/stat)`;

  const killed = await run(`a=$((${parentOf('$PPID')})); kill -9 ${parentOf('$a')}; sleep 600`);

  expect(killed).toEqual({ code: 137, output: expect.stringContaining('The sandbox ended') });
  expect(await run('echo again')).toEqual({ code: 0, output: 'again\n' });
});

describe('where it cannot work', () => {
  it.runIf(process.platform === 'linux')('names the missing package', async () => {
    const starting = startSandbox({ writable: [], env: { PATH: pathWithoutSandbox() } });
    await expect(starting).rejects.toThrow(SandboxUnavailable);
    await expect(starting).rejects.toThrow('sudo apt-get install bubblewrap`');
  });

  it.each([
    [{ hasAppArmorRule: true }, 'apparmor_restrict_unprivileged_userns=0'],
    [{ isContainer: true }, '--security-opt seccomp=unconfined'],
    [{}, 'user.max_user_namespaces'],
  ])('gives the fix for refused namespaces on %o', (machine, fix) => {
    const { message } = diagnose('bwrap: setting up uid map: Permission denied\n', machine);
    expect(message).toContain('setting up uid map');
    expect(message).toContain(fix);
  });
});
