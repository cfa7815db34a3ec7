/**
 * While a step is under way, a change is recorded about this soon, in case the step destroys it.
 */
const POLL_MS = 50;
const IDLE_MS = 1_000;
/** Work in the background waits this many times as long as it last took. */
const BACKOFF_FACTOR = 10;

interface Tasks {
  /** Repeats while a step is under way. True if it has found something to record. */
  whileBusy(): Promise<boolean>;
  /** Runs once all has been quiet for a moment. The signal aborts when that ends. */
  whenIdle(signal: AbortSignal): Promise<void>;
}

/** Runs a timeline's background work, without keeping the process alive or busy. */
export class BackgroundScheduler {
  #timer?: NodeJS.Timeout;
  #idle = new AbortController();
  #idleMs = IDLE_MS;
  /** How often it has found changes since it was last idle. */
  #pollsWithChanges = 0;
  #isStopped = false;

  constructor(private readonly tasks: Tasks) {}

  /** Call it whenever a step has begun or ended. */
  schedule(isBusy: boolean): void {
    this.#cancel();
    if (this.#isStopped) return;
    if (isBusy) this.#poll(POLL_MS, this.#idle.signal);
    else this.#timer = setTimeout(() => this.#runIdleTask(), this.#idleMs).unref();
  }

  stop(): void {
    this.#isStopped = true;
    this.#cancel();
  }

  #cancel(): void {
    clearTimeout(this.#timer);
    this.#idle.abort();
    this.#idle = new AbortController();
  }

  #poll(delayMs: number, signal: AbortSignal): void {
    this.#timer = setTimeout(async () => {
      const began = performance.now();
      // A failure comes up again when the next step begins or ends.
      if (await this.tasks.whileBusy().catch(() => true)) this.#pollsWithChanges += 1;
      // Ever more slowly, so that a job which writes all day leaves a log of bounded size.
      const nextMs = Math.max(
        POLL_MS,
        BACKOFF_FACTOR * (performance.now() - began),
        this.#pollsWithChanges / 10,
      );
      if (!signal.aborted) this.#poll(nextMs, signal);
    }, delayMs).unref();
  }

  async #runIdleTask(): Promise<void> {
    const began = performance.now();
    this.#pollsWithChanges = 0;
    await this.tasks.whenIdle(this.#idle.signal).catch(() => {});
    this.#idleMs = Math.min(
      Math.max(IDLE_MS, BACKOFF_FACTOR * (performance.now() - began)),
      BACKOFF_FACTOR * IDLE_MS,
    );
  }
}
