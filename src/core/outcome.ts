import { type ChecksReport, unchecked } from './checks.js';
import { codeOf, messageOf } from './errors.js';
import type { Envelope, RunFinished } from './events.js';
import type { Json } from './json.js';
import { toText } from './to-text.js';

export const UNCHECKED: ChecksReport = unchecked('The run ended without checks.');

export type Ending<Out> = { ok: true; output: Out } | { ok: false; error: unknown };

export type Outcome<Out> = Ending<Out> & { finished: RunFinished & Envelope };

/** Builds the `run.finished` event from how the work ended, and from its text, usage and checks. */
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

/**
 * An output that JSON cannot hold becomes `null` in the event. The caller still gets the real one.
 */
function asJson(output: unknown): Json {
  try {
    return JSON.parse(toText(output) ?? 'null');
  } catch {
    return null;
  }
}
