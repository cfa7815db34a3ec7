import { pause, within } from '../../core/abort.js';
import type { InputState } from '../../system/process-input.js';
import type { Pty } from './executor.js';
import { Screen } from './screen.js';

/**
 * How long a program must stay in a state, and print nothing, before it counts as waiting for input.
 * The less the system can tell, the more it matters that the screen shows a prompt.
 */
const QUIET_MS: Record<InputState, Record<Screen['prompt'], number>> = {
  reading: { line: 30, page: 30, none: 30 },
  // Full-screen programs such as vim also poll for keys in the middle of their work.
  polling: { line: 50, page: 400, none: 3_000 },
  unknown: { line: 1_000, page: 1_000, none: Infinity },
  busy: { line: Infinity, page: Infinity, none: Infinity },
};
const POLL_MS = { min: 15, max: 200 };
const PROBE_MS = 5_000;
const MAX_REMEMBERED = 100_000;

/** The terminal of one command: shows its output, types into it, and tells when it wants input. */
export class Terminal {
  readonly screen: Screen;
  /** The latest of what was typed, for the gate. */
  typed = '';
  /** `whenWaiting` saw it wait for input, and nothing has been typed or printed since. */
  isWaiting = false;
  #pty?: Pty;
  /** The terminal's answers to queries that came before `connect`. */
  #replies = '';
  #lastOutputAt = 0;
  /** It has waited at a prompt before, so without one it is taken to be at work. */
  #usesPrompt = false;

  constructor(onText: (text: string) => void) {
    const onReply = (keys: string) => {
      if (this.#pty) this.#pty.write(keys);
      else this.#replies += keys;
    };
    this.screen = new Screen({ onText, onReply });
  }

  connect(pty: Pty | undefined): void {
    this.#pty = pty;
    if (this.#replies) pty?.write(this.#replies);
  }

  show(output: string): void {
    this.#lastOutputAt = performance.now();
    this.isWaiting = false;
    this.screen.write(output);
  }

  type(keys: string): void {
    this.isWaiting = false;
    this.typed = (this.typed + keys).slice(-MAX_REMEMBERED);
    this.#pty?.write(this.screen.encode(keys));
  }

  /** True once the program waits for input. False if `signal` aborts first. */
  async whenWaiting(signal: AbortSignal): Promise<boolean> {
    const began = performance.now();
    let last: { state: InputState; since: number } | undefined;
    while (!signal.aborted) {
      const probe = this.screen.drawn().then(() => this.#pty?.inputState());
      const state = (await within(probe, PROBE_MS, signal)) ?? 'busy';
      if (signal.aborted) break;
      const now = performance.now();
      if (state !== last?.state) last = { state, since: now };
      const quietMs = now - Math.max(last.since, this.#lastOutputAt);
      const { prompt } = this.screen;
      const isPromptDue = this.#usesPrompt && prompt === 'none' && state !== 'reading';
      this.isWaiting = !isPromptDue && quietMs >= QUIET_MS[state][prompt];
      if (this.isWaiting) {
        this.#usesPrompt ||= prompt === 'line';
        return true;
      }
      // A probe reads much of /proc, so a long wait makes fewer of them.
      const delay = Math.min(POLL_MS.max, POLL_MS.min + (now - began) / 20);
      await pause(delay, signal).catch(() => {});
    }
    return false;
  }
}
