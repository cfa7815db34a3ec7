// Formats a failed check's output for the model, with the failures first.
import { clipMiddle } from '../../core/clip.js';
import { visibleText } from '../../workspace/commands/visible-text.js';
import type { Evaluation } from './prepare-check.js';

const MAX_TEXT = 6_000;
const MAX_DETAILED = 6;
const ERROR_LINE =
  /^(\[ERROR\]|error(\[\w+\])?:|FAIL|not ok )|: (fatal )?error\b|^\w*Error\b|^ *\d+ failing$/m;
/** Stack frames of the test runner and of libraries. */
const OTHERS_FRAME =
  /^\s*(at )?.*(node_modules\/|\bnode:|(org\.junit|java\.base|org\.apache\.maven)[./]).*\n?/gm;

/** Returns `undefined` if the output is short and has no details, and can be shown as it is. */
export function failuresFirst({ run, failures }: Evaluation): string | undefined {
  const detailed = failures.filter(({ detail }) => detail).slice(0, MAX_DETAILED);
  if (detailed.length === 0 && run.output.length <= MAX_TEXT) return undefined;
  const room = Math.floor(MAX_TEXT / Math.max(2, detailed.length));
  const details = detailed.map(({ id, detail = '' }) => {
    const own = visibleText(detail).replace(OTHERS_FRAME, '').trimEnd();
    return `${id}\n${clipMiddle(own || detail, room)}`;
  });
  const start = run.output.lastIndexOf('\n', run.output.search(ERROR_LINE)) + 1;
  return details.join('\n\n') || clipMiddle(run.output.slice(start), MAX_TEXT);
}
