import { structuredPatch } from 'diff';

/** The arguments of an `apply_patch` call with these lines. */
export const patch = (...lines) => ({
  input: ['*** Begin Patch', ...lines, '*** End Patch'].join('\n'),
});

/** The lines of the hunks that turn one text into another, without line numbers. */
export function hunksBetween(before, after, context) {
  const { hunks } = structuredPatch('', '', before, after, '', '', { context });
  return hunks.flatMap(({ lines }) => ['@@', ...lines]);
}
