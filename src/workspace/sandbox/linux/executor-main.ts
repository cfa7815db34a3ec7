// The executor: the long-lived process inside a sandbox, which starts all of its commands. They
// share a network, and a process can outlive the command that started it.
import { onAbort } from '../../../core/abort.js';
import { RpcServer } from '../../../rpc/server.js';
import { streamChannel } from '../../../rpc/stream-channel.js';
import { watchdogPipe } from '../../../system/process-watchdog.js';
import type { Pty } from '../../commands/executor.js';
import { localExecutor } from '../../commands/local-executor.js';
import type { EXECUTOR_METHODS } from './executor-methods.js';
import { initSandboxProgram } from './sandbox-program.js';

await initSandboxProgram();
// The watchdog starts before the first command, so that it counts as one of the sandbox's own processes.
watchdogPipe();

/** The terminals of the running commands, by their ids. */
const ptys = new Map<number, Pty>();

new RpcServer<typeof EXECUTOR_METHODS>(streamChannel(process.stdin, process.stdout), 'trusted', {
  ready() {},
  async run(request, { signal, notify }) {
    const onOutput = (text: string) => notify('output', text);
    const execution = await localExecutor({ ...request, onOutput });
    onAbort(signal, execution.stop);
    if (execution.pty) ptys.set(execution.id, execution.pty);
    notify('started', execution.id);
    notify('exited', await execution.exited);
    ptys.delete(execution.id);
    await execution.ended;
  },
  write: ({ id, keys }) => ptys.get(id)?.write(keys),
  inputState: ({ id }) => ptys.get(id)?.inputState() ?? 'busy',
});
