// When to kill a run. An instant counts from an event and is scaled by an undisturbed run's
// timings, so that instants spread over start-up and the whole run on a machine of any speed.
import { createHash } from 'node:crypto';
import { createInterface } from 'node:readline';

const SHARE_IN_START_UP = 0.15;

/** Numbers from 0 up to 1, the same ones for the same seed. */
export function seededRandom(seed) {
  let drawn = 0;
  return () => createHash('sha256').update(`${seed}:${drawn++}`).digest().readUInt32BE() / 2 ** 32;
}

/**
 * `gaps[n]` is the time after the n-th stored event, the launch being number 0. The result is for a
 * process that starts with `stored` events behind it.
 */
export function pickInstant(random, gaps, stored) {
  if (random() < SHARE_IN_START_UP) return { events: 0, delayMs: random() * gaps[0] };
  const events = 1 + Math.floor(random() * Math.max(1, gaps.length - 1 - stored));
  return { events, delayMs: random() * (gaps[stored + events] ?? 0) };
}

/** Follows a `tenon --json` process to its end, which is a SIGKILL if it lives until `instant`. */
export async function follow({ child, done }, instant) {
  const events = [];
  const times = [performance.now()];
  let timer: NodeJS.Timeout | undefined;
  const killIfDue = () => {
    if (events.length !== instant?.events) return;
    // A timer waits a millisecond at least, and some gaps are shorter.
    if (instant.delayMs < 1) child.kill('SIGKILL');
    else timer = setTimeout(() => child.kill('SIGKILL'), instant.delayMs);
  };
  killIfDue();
  createInterface({ input: child.stdout }).on('line', (line) => {
    const event = parseWhole(line);
    if (!event?.seq) return;
    events.push(event);
    times.push(performance.now());
    killIfDue();
  });
  const { code, stderr } = await done;
  clearTimeout(timer);
  const gaps = times.map((time, n) => (times[n + 1] ?? performance.now()) - time);
  return { code, stderr, events, gaps, wasKilled: child.signalCode === 'SIGKILL' };
}

/** What a process was doing when it died, judged by the last stored event that it printed. */
export function phaseAfter(event) {
  if (!event) return 'start-up';
  if (event.type === 'tool.started') return `in ${event.name}`;
  return `after ${event.type}`;
}

/** A kill may cut the last line short. */
function parseWhole(line) {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
