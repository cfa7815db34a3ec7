/** How often to snapshot during a command, so that a file is saved before it is overwritten. */
const POLL_MS = 50;
const IDLE_MS = 1_000;
/** The delay before a background task is at least this many times the duration of its last run. */
const BACKOFF_FACTOR = 10;

interface Tasks {
  /** Called repeatedly while a command or job is open. Resolves to true if it found changes. */
  whileBusy(): Promise<boolean>;
  /** Called once none has been open for a moment. The signal aborts when a command begins. */
  whenIdle(signal: AbortSignal): Promise<void>;
}

/** Times the background tasks of `ChangeMonitor`. Its timers do not keep the process alive. */
export class BackgroundScheduler {
  #timer?: NodeJS.Timeout;
  #idle = new AbortController();
  #idleMs = IDLE_MS;
  /** How many polls have found changes since the last idle period. */
  #pollsWithChanges = 0;
  #isStopped = false;

  constructor(private readonly tasks: Tasks) {}

  /** Call this whenever an operation begins or ends. */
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
      // Errors are ignored here. They recur, and are reported, when an operation begins or ends.
      if (await this.tasks.whileBusy().catch(() => true)) this.#pollsWithChanges += 1;
      // Polling slows down over time, to limit the log of a job that writes all day.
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
