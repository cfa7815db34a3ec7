// Formats a failed check's output for the model, with the failures first.
import { clipMiddle } from '../../core/clip.js';
import { visibleText } from '../../workspace/commands/visible-text.js';
import type { CheckRun } from './check-runner.js';
import { passesItsTests } from './compare.js';
import { lastScriptOutput } from './npm-scripts.js';
import type { Evaluation } from './prepare-check.js';

const MAX_TEXT = 6_000;
const MAX_DETAILED = 6;
const ERROR_LINE =
  /^(\[ERROR\]|error(\[\w+\])?:|FAIL|not ok )|: (fatal )?error\b|^\w*Error\b|^ *\d+ failing$/m;
/** Stack frames of the test runner and of libraries. */
const OTHERS_FRAME =
  /^\s*(at )?.*(node_modules\/|\bnode:|(org\.junit|java\.base|org\.apache\.maven)[./]).*\n?/gm;

interface Excerpt {
  text: string;
  /** Otherwise the failure is most likely at the end. */
  hasFailuresFirst: boolean;
}

/** Returns `undefined` if the output is short and has no details, and can be shown as it is. */
export function excerptOf({ run, failures }: Evaluation): Excerpt | undefined {
  const detailed = failures.filter(({ detail }) => detail).slice(0, MAX_DETAILED);
  if (detailed.length === 0 && run.output.length <= MAX_TEXT) return undefined;
  const room = Math.floor(MAX_TEXT / Math.max(2, detailed.length));
  const details = detailed.map(({ id, detail = '' }) => {
    const own = visibleText(detail).replace(OTHERS_FRAME, '').trimEnd();
    return `${id}\n${clipMiddle(own || detail, room)}`;
  });
  return details.length > 0
    ? { text: details.join('\n\n'), hasFailuresFirst: true }
    : excerptOfOutput(run);
}

function excerptOfOutput(run: CheckRun): Excerpt {
  const { output } = run;
  // If the tests passed, something after them failed, and any error that they printed is expected.
  if (passesItsTests(run)) {
    return { text: clipMiddle(lastScriptOutput(run), MAX_TEXT), hasFailuresFirst: false };
  }
  const error = output.search(ERROR_LINE);
  const start = output.lastIndexOf('\n', error) + 1;
  return { text: clipMiddle(output.slice(start), MAX_TEXT), hasFailuresFirst: error >= 0 };
}
