import * as z from 'zod';
import { type Findings, TEST_LISTS, VERDICTS } from './checks.js';

const flag = z.boolean().optional();

/** Findings come from the machine that owns the files, which a server does not trust. */
export const findingsSchema: z.ZodType<Findings> = z.object({
  ...Object.fromEntries(TEST_LISTS.map((list) => [list, z.array(z.string()).optional()])),
  verdict: z.enum(VERDICTS),
  reason: z.string().optional(),
  isByExitCode: flag,
  isSeen: flag,
  isBlocked: flag,
  isSetAside: flag,
});
