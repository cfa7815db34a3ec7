import * as z from 'zod';

/** Text that can be handed to the system, as a file's name or a program's argument. */
export const plainArgument = z
  .string()
  .refine((text) => text.length <= 4096, 'is over the limit of 4096 characters')
  .refine((text) => !text.includes('\0'), 'must not contain a NUL character');

// Taken literally, `~/notes` would make a folder named `~`, and removing that is a known disaster.
export const pathArgument = plainArgument.refine(
  (path) => !/^~(\/|$)/.test(path),
  '"~" is not expanded; give an absolute or a relative path',
);
