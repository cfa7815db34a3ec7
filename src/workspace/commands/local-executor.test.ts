import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { makeFolder } from '../../../test/support/folders.js';
import { onLinux, writeProgram } from '../../../test/support/sandboxed.js';
import { localExecutor } from './local-executor.js';

const pathOf = (name) =>
  execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim();

/** A folder for the PATH that has the usual programs, but no `script`. */
function withoutScript() {
  const folder = makeFolder();
  for (const name of ['cat', 'stty', 'bash']) symlinkSync(pathOf(name), join(folder, name));
  return folder;
}

it('says what to install where there is no `script`', async () => {
  const request = { command: ':', cwd: '/', env: { PATH: withoutScript() }, onOutput() {} };
  await expect(localExecutor({ ...request, tty: true })).rejects.toThrow(/util-linux.*not found/s);
});

onLinux("calls BSD's `script` with its own syntax, and gives it a pipe", async () => {
  const folder = withoutScript();
  const standIn = `[ "$1 $2 $3 $4" = '-q /dev/null /bin/sh -c' ] && [ -p /dev/stdin ] || exit 1
SHELL=/bin/sh exec ${pathOf('script')} -qec "$5" /dev/null`;
  writeProgram(folder, 'script', standIn);
  let output = '';
  const { pty, exited, ended } = await localExecutor({
    command: 'read -r word; echo "$word $SHELL"; exit 3',
    ...{ cwd: '/', env: { PATH: folder, SHELL: '/bin/zsh' }, tty: true },
    onOutput: (text) => (output += text),
  });
  pty.write('hello\r');
  await ended;
  expect([await exited, output]).toEqual([3, 'hello\r\nhello /bin/zsh\r\n']);
});
