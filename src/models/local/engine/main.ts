// The engine: a child process that holds one model, and writes its replies one at a time.
import { Socket } from 'node:net';
import { Mutex } from '../../../core/mutex.js';
import { RpcServer } from '../../../rpc/server.js';
import { CHANNEL_FD, engineChannel } from './channel.js';
import { load } from './load.js';
import type { ENGINE_METHODS } from './protocol.js';
import { writeReply } from './write-reply.js';

const loading = load(JSON.parse(process.argv[2] ?? ''));
// `ready` reports a failure. Until it is called, that failure must not count as unhandled.
loading.catch(() => {});
const queue = new Mutex();

const channel = engineChannel(new Socket({ fd: CHANNEL_FD }));
const server = new RpcServer<typeof ENGINE_METHODS>(channel, 'trusted', {
  ready: async () => (await loading).window,
  reply: (request, { signal, notify }) =>
    queue.runExclusive(async () =>
      writeReply(await loading, request, signal, (event) => notify('event', event)),
    ),
});
// An ordinary exit would wait for llama.cpp's threads.
void server.closed.then(() => process.kill(process.pid, 'SIGKILL'));
