// The RPC methods of the executor, which is the long-lived process inside a sandbox.
// Commands can tamper with the executor, so Tenon checks all that it sends against this table.
import * as z from 'zod';
import type { Methods } from '../../../rpc/methods.js';
import { INPUT_STATES } from '../../../system/process-input.js';

export const EXECUTOR_METHODS = {
  /** Returns once the executor can run commands. */
  ready: { params: z.void(), result: z.void() },
  /** Returns when all of the command's processes are gone. Cancelling the call stops them. */
  run: {
    params: z.object({
      command: z.string(),
      cwd: z.string(),
      env: z.record(z.string(), z.string().optional()),
      tty: z.boolean().optional(),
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
  /** Types into the terminal of a running command. */
  write: { params: z.object({ id: z.number(), keys: z.string() }), result: z.void() },
  inputState: { params: z.object({ id: z.number() }), result: z.enum(INPUT_STATES) },
} satisfies Methods;
