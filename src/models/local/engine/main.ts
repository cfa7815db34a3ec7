// The process that holds one model, and writes its replies one at a time.
import { messageOf } from '../../../core/errors.js';
import { type Loaded, load } from './load.js';
import type { FromEngine, Job, ToEngine } from './protocol.js';
import { Overflow, writeReply } from './write-reply.js';

// An ordinary exit would wait for llama.cpp's threads.
const end = () => process.kill(process.pid, 'SIGKILL');
process.on('disconnect', end);
if (!process.connected) end();

function tell(message: FromEngine): void {
  process.send?.(message, () => {});
}

function serve(loaded: Loaded): void {
  const running = new Map<string, AbortController>();
  let queue = Promise.resolve();

  async function answer(id: string, job: Job, signal: AbortSignal): Promise<void> {
    try {
      await writeReply(loaded, job, signal, (event) => tell({ type: 'event', id, event }));
    } catch (error) {
      const kind = error instanceof Overflow ? 'overflow' : 'permanent';
      tell({ type: 'failed', id, kind, reason: messageOf(error) });
    }
    running.delete(id);
  }

  process.on('message', (message: ToEngine) => {
    if (message.type === 'stop') return running.get(message.id)?.abort();
    const controller = new AbortController();
    running.set(message.id, controller);
    queue = queue.then(() => answer(message.id, message.job, controller.signal));
  });
  tell({ type: 'loaded', window: loaded.window });
}

load(JSON.parse(process.argv[2] ?? '')).then(serve, (error: unknown) =>
  tell({ type: 'unloadable', reason: messageOf(error) }),
);
