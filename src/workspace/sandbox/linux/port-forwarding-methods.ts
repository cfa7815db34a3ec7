// The RPC methods for port forwarding in a sandbox. They only set up connections: the data of each
// travels over a Unix socket of its own.
import * as z from 'zod';
import type { Methods } from '../../../rpc/methods.js';

export const FORWARDING_METHODS = {
  /** Joins a new connection to `publishedSocket(port)` with one to that port in the sandbox. */
  connect: { params: z.number(), result: z.void() },
  /** Forwards that port of the sandbox to Tenon's socket of the same name, until cancelled. */
  listen: { params: z.number(), result: z.void(), notifications: { listening: z.void() } },
} satisfies Methods;
