import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../../../../test/support/command.js';
import { requireSandbox, startSandbox } from '../../../../test/support/sandbox.js';
import { within } from '../../../core/abort.js';

const PORT = 24_517;
/** Far more than a Unix socket's backlog of 511. */
const CLIENTS = 990;
const SERVER = `require('net').createServer((it) => it.end('hi')).listen(${PORT}, '127.0.0.1', 2000)`;

test.runIf(process.platform === 'linux')(
  'a published port serves every client of a burst, and the client after it',
  async (context) => {
    await requireSandbox(context);
    const sandbox = await startSandbox({ env: process.env });
    onTestFinished(() => sandbox.close());
    const command = `${process.execPath} -e "${SERVER}"`;
    await sandbox.run({ command, cwd: '/', env: {}, onOutput() {} });
    await eventually(async () => expect((await sandbox.publishPorts()).has(PORT)).toBe(true));
    const port = (await sandbox.publishPorts()).get(PORT);
    const visit = async () => within(text(connect(port, '127.0.0.1')).catch(String), 30_000);
    // Clients pile up while a file tool pauses the sandbox. Then Tenon's event loop is busy.
    const visits = await sandbox.whilePaused(() =>
      sleep(2_000, Array.from({ length: CLIENTS }, visit)),
    );
    for (let turn = 0; turn < 5; turn++) {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
      await setImmediate();
    }
    const served = (await Promise.all(visits)).filter((it) => it === 'hi');
    expect([served.length, await visit()]).toEqual([CLIENTS, 'hi']);
  },
);
