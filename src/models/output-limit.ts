import type { DriverCall } from './driver.js';
import type { Failure } from './failure.js';

const MIN_OUTPUT = 1024;
/** Below this, a refusal is about something other than the limit. */
const MIN_LOWERED = 4096;
/** The prompt's size is only a guess, which leaves out the server's own template. */
const MARGIN = 2000;

const TOO_HIGH =
  /max_?(completion_|output_?)?tokens|maximum tokens you requested|output tokens must be reduced/i;

/** A reply may take the model's whole output limit, unless the server has refused that much. */
export class OutputLimit {
  #ceiling = Number.POSITIVE_INFINITY;

  /** With no known maximum, the server is left to fit the reply into its window. */
  for({ window, maxOutput }: DriverCall['facts'], prompt: number): number | undefined {
    if (maxOutput === undefined) return undefined;
    // Some servers refuse a limit that overruns the window.
    const room = Math.max(window - 2 * prompt - MARGIN, (window - prompt) / 2, MIN_OUTPUT);
    return Math.min(maxOutput, this.#ceiling, Math.floor(room));
  }

  /**
   * Lowers the limit if it caused the failure: a gateway has a lower maximum, or reserves more
   * credit for it than the account has. Returns how the next attempt will differ, if it will.
   */
  lower({ kind, message }: Failure, sent: number | undefined): string | undefined {
    if (!sent || sent <= MIN_LOWERED || kind === 'transient') return undefined;
    if (!TOO_HIGH.test(message)) return undefined;
    const named = (message.match(/\d{4,}/g) ?? []).map(Number).filter((it) => it < sent);
    const allowed = named.length > 0 ? Math.max(...named) : sent / 2;
    // What an account can afford shrinks with every request.
    this.#ceiling = Math.max(MIN_LOWERED, Math.floor(kind === 'quota' ? allowed / 2 : allowed));
    return `Lowering the output limit to ${this.#ceiling} tokens.`;
  }

  /** For when lowering did not help, or cut a reply short: the account may have more credit by then. */
  reset(): void {
    this.#ceiling = Number.POSITIVE_INFINITY;
  }
}
