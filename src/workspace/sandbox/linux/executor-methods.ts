// The RPC methods of the executor, which is the long-lived process inside a sandbox.
// Commands can tamper with the executor, so Tenon checks all that it sends against this table.
import * as z from 'zod';
import type { Methods } from '../../../rpc/methods.js';

export const EXECUTOR_METHODS = {
  /** Returns once the executor can run commands. */
  ready: { params: z.void(), result: z.void() },
  /** Returns when all of the command's processes are gone. Cancelling the call stops them. */
  run: {
    params: z.object({
      command: z.string(),
      cwd: z.string(),
      env: z.record(z.string(), z.string().optional()),
    }),
    result: z.void(),
    notifications: {
      /** The id of the command's process group. */
      started: z.number(),
      output: z.string(),
      /** The shell's exit code. */
      exited: z.number(),
    },
  },
} satisfies Methods;
