// The one long-lived process inside the sandbox. Its commands share a network and outlive each other.
import { messageOf } from '../../../core/errors.js';
import { watchdogPipe } from '../../../system/process-watchdog.js';
import type { Execution } from '../../commands/executor.js';
import { localExecutor } from '../../commands/local-executor.js';
import { type FromExecutor, receive, sender, type ToExecutor } from '../protocol.js';
import { serveInside } from './relay-inside.js';

const executions = new Map<number, Execution>();
const send = sender<FromExecutor>(process.stdout);

async function run({ id, command, cwd, env }: Extract<ToExecutor, { type: 'run' }>): Promise<void> {
  const onOutput = (text: string) => send({ type: 'output', id, text });
  const execution = await localExecutor({ command, cwd, env, onOutput });
  executions.set(id, execution);
  send({ type: 'started', id, group: execution.id });
  send({ type: 'exited', id, code: await execution.exited });
  await execution.ended;
  executions.delete(id);
  send({ type: 'ended', id });
}

await serveInside();
receive<ToExecutor>(process.stdin, (message) => {
  const { id } = message;
  if (message.type === 'stop') void executions.get(id)?.stop();
  else run(message).catch((error) => send({ type: 'failed', id, reason: messageOf(error) }));
});
// Before the first command, so that it is counted among the sandbox's own processes.
watchdogPipe();
send({ type: 'ready' });
