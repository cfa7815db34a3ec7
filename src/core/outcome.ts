import { type ChecksReport, unchecked } from './checks.js';
import { codeOf, messageOf } from './errors.js';
import type { Envelope, RunFinished } from './events.js';
import type { Json } from './json.js';
import { toText } from './to-text.js';

export const UNCHECKED: ChecksReport = unchecked('The run ended without checks.');

export type Ending<Out> = { ok: true; output: Out } | { ok: false; error: unknown };

export type Outcome<Out> = Ending<Out> & { finished: RunFinished & Envelope };

/** The last event of work that ended so, having said, spent and checked what `tally` holds. */
export function finishedAs(
  ending: Ending<unknown>,
  tally: Pick<RunFinished, 'text' | 'usage' | 'checks'>,
): RunFinished {
  const base = { type: 'run.finished', ...tally } as const;
  if (!ending.ok) {
    const code = codeOf(ending.error);
    const status = code === 'stopped' || code === 'limit' ? code : 'error';
    return { ...base, status, error: { code, message: messageOf(ending.error) } };
  }
  if (typeof ending.output === 'string') {
    return { ...base, status: 'completed', text: ending.output };
  }
  return { ...base, status: 'completed', output: asJson(ending.output) };
}

/** The caller gets the output itself, so one that JSON cannot hold is no failure. */
function asJson(output: unknown): Json {
  try {
    return JSON.parse(toText(output) ?? 'null');
  } catch {
    return null;
  }
}
