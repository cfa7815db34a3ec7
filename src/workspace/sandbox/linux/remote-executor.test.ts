// The test plays an executor that a command has tampered with, on a pair of in-memory streams.
import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { RemoteExecutor } from './remote-executor.js';

async function startCommand() {
  const toProgram = new PassThrough();
  const fromProgram = Object.assign(new PassThrough(), { ref() {}, unref() {} });
  const stop = vi.fn(async () => void fromProgram.destroy());
  const remote = new RemoteExecutor({ toProgram, fromProgram, stop });
  const output = [];
  const onOutput = (text) => output.push(text);
  const running = remote.run({ command: 'true', cwd: '/', env: {}, onOutput });
  const { id } = JSON.parse((await once(toProgram, 'data'))[0]);
  const line = (message) => `${JSON.stringify(message)}\n`;
  const note = (method, params) => line({ type: 'notification', call: id, method, params });
  const send = (...lines) => fromProgram.write(lines.join(''));
  return { remote, running, stop, output, id, line, note, send };
}

function useFakeTimers() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
}

test('a command whose messages all arrive at once loses none of them', async () => {
  const { remote, running, output, id, line, note, send } = await startCommand();
  send(note('started', 7), note('output', 'a'), note('exited', 3), note('output', 'b'));
  send(line({ type: 'result', id }));
  const execution = await running;
  await execution.ended;
  expect([execution.id, await execution.exited, output]).toEqual([7, 3, ['a', 'b']]);
  expect(remote.hasCommands).toBe(false);
});

test('a command that cannot start is refused with the cause, and the sandbox stays', async () => {
  const { remote, running, stop, id, line, send } = await startCommand();
  send(line({ type: 'failure', id, code: 'failed', message: 'No such folder' }));
  await expect(running).rejects.toThrow('No such folder');
  expect([stop.mock.calls, remote.hasCommands]).toEqual([[], false]);
});

test.for([
  ['a line that is not JSON', () => 'junk\n'],
  ['an endless line', () => 'x'.repeat(5_000_000)],
  ['output that is not text', (note) => note('output', {})],
  ['an exit code that is not a number', (note) => note('exited', '0')],
])('%s ends the sandbox', async ([, bad]) => {
  const { running, stop, output, note, send } = await startCommand();
  send(note('started', 7));
  const { exited } = await running;
  send(bad(note));
  expect([await exited, output]).toEqual([137, [expect.stringContaining('The sandbox ended')]]);
  expect(stop).toHaveBeenCalled();
});

test('an executor that does not start a command in time is killed', async () => {
  useFakeTimers();
  const { running, stop } = await startCommand();
  vi.advanceTimersByTime(15_000);
  await expect(running).rejects.toThrow('ended as the command began');
  expect(stop).toHaveBeenCalled();
});

test('an executor that does not stop a command in time is killed', async () => {
  useFakeTimers();
  const { running, stop, note, send } = await startCommand();
  send(note('started', 7));
  const stopped = (await running).stop();
  vi.advanceTimersByTime(15_000);
  await stopped;
  expect(stop).toHaveBeenCalled();
});
