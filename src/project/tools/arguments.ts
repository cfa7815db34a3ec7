import * as z from 'zod';

/** Text that can be handed to the system, as a file's name or a program's argument. */
export const plainArgument = z
  .string()
  .refine((text) => text.length <= 4096, 'is over the limit of 4096 characters')
  .refine((text) => !text.includes('\0'), 'must not contain a NUL character');
