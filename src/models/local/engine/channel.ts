import type { Duplex } from 'node:stream';
import type { Channel } from '../../../rpc/channel.js';
import { streamChannel } from '../../../rpc/stream-channel.js';

/** The engine's end of the socket. Its stdout would not do, because llama.cpp may print there. */
export const CHANNEL_FD = 3;

/** The cap is far above any context window, so that a huge prompt is reported as an overflow. */
export function engineChannel(socket: Duplex): Channel {
  return streamChannel(socket, socket, { maxLength: 200_000_000 });
}
