import { TenonError } from '../errors.js';
import { imagesOf } from '../images.js';
import { type ToolCall, textOf } from '../messages.js';
import type { Processor } from '../processor.js';
import { perRun, type Run } from '../run.js';
import type { ToolResult } from '../tool-result.js';

const TELL_AT = 3;
const STOP_AT = 5;
/** The longest cycle of different calls that is noticed. */
const MAX_PERIOD = 4;

// Test runners print how long they took, which makes the same failure look new.
const DURATION = /\b\d{1,9}(?:\.\d{1,9})? ?m?s\b|(?<=duration_ms:? )[\d.]+/g;

const WARNING =
  `\n\nYou have now made this call ${TELL_AT} times with the same result. Repeating it will end ` +
  'the run. Try a different approach, or stop and say what is blocking you.';

interface RecentCalls {
  /** The latest calls, each with its result. */
  calls: string[];
  /** How many messages the user had sent by then. */
  requests: number;
  /** The step in which the model was told. It gets a chance to react before it is stopped. */
  toldAtStep?: number;
  step: number;
  stuckOn?: string;
}

/** Tells a model that repeats a call, or a short cycle of calls, to no effect. Then stops it. */
export function loopDetection(): Processor {
  const recentCallsOf = perRun((): RecentCalls => ({ calls: [], requests: 0, step: 0 }));
  return {
    name: 'loop-detection',
    beforeInference(_inference, run) {
      const recent = recentCallsOf(run);
      recent.step++;
      forgetAfterMessage(recent, run);
      if (recent.stuckOn === undefined) return;
      const what = `it kept calling ${recent.stuckOn} with the same result`;
      throw new TenonError('limit', `The model was stopped because ${what}.`);
    },
    afterToolCall(call, result, run) {
      if (result.isWait) return undefined;
      const recent = recentCallsOf(run);
      recent.calls = [...recent.calls, fingerprint(call, result)].slice(-STOP_AT * MAX_PERIOD);
      const repeats = countRepeats(recent.calls);
      if (repeats < TELL_AT) {
        recent.toldAtStep = recent.stuckOn = undefined;
        return undefined;
      }
      recent.toldAtStep ??= recent.step;
      if (repeats >= STOP_AT && recent.toldAtStep < recent.step) recent.stuckOn = call.name;
      return { ...result, content: [...result.content, { type: 'text', text: WARNING }] };
    },
  };
}

/** The user may well ask for the same thing again. */
function forgetAfterMessage(recent: RecentCalls, run: Run): void {
  const requests = run.conversation.requests.length;
  if (requests === recent.requests) return;
  Object.assign(recent, { calls: [], requests, toldAtStep: undefined, stuckOn: undefined });
}

export function withoutDurations(text: string): string {
  return text.replace(DURATION, '');
}

function fingerprint({ name, input }: ToolCall, { content }: ToolResult): string {
  const fields = Object.entries(input).sort(([a], [b]) => a.localeCompare(b));
  // A screenshot tool says the same words each time. An image's length and end tell it from another.
  const images = imagesOf(content).map(({ data }) => data.length + data.slice(-64));
  return `${name} ${JSON.stringify(fields)} ${withoutDurations(textOf(content))} ${images}`;
}

/** How many times in a row the calls end with the same cycle. */
function countRepeats(calls: readonly string[]): number {
  let most = 1;
  for (let period = 1; period <= MAX_PERIOD; period++) {
    let same = 0;
    while (same + period < calls.length && calls.at(-1 - same) === calls.at(-1 - same - period)) {
      same++;
    }
    most = Math.max(most, 1 + Math.floor(same / period));
  }
  return most;
}
