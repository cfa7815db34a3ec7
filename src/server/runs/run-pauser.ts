import type { ThreadRunner } from '../../threads/thread-runner.js';
import type { WorkerFiles } from '../locations/file-location.js';

/** Pauses a worker's run: to hand it over, or to free its slot when it has waited too long. */
export class RunPauser {
  readonly #runner: ThreadRunner;
  readonly #files: WorkerFiles;
  readonly #pauseAfterMs: number;
  #pause: { reason: string; isHandOver: boolean } | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(runner: ThreadRunner, files: WorkerFiles, pauseAfterMs: number) {
    this.#runner = runner;
    this.#files = files;
    this.#pauseAfterMs = pauseAfterMs;
  }

  /** This worker must start no more runs of the job. */
  get isHandingOver(): boolean {
    return this.#pause?.isHandOver ?? false;
  }

  handOver(reason: string): void {
    this.#pause = { reason, isHandOver: true };
    this.#pauseActiveRun();
  }

  /** Forgets that the previous run was paused for waiting. */
  beforeRun(): void {
    if (!this.isHandingOver) this.#pause = undefined;
  }

  /** Applies a hand-over that was asked for while the run was starting. */
  afterStart(): void {
    this.#pauseActiveRun();
    this.updateTimer();
  }

  /** Starts the timer when the run begins to wait, and cancels it when the wait is over. */
  updateTimer(): void {
    const { wait } = this.#files;
    if (!this.#runner.runId || !wait.isWaiting(this.#runner)) {
      this.close();
      return;
    }
    this.#timer ??= setTimeout(async () => {
      const mayPause = await wait.mayPause(this.#runner).catch(() => false);
      this.#timer = undefined;
      if (!mayPause) this.updateTimer();
      else if (!this.#pause) {
        this.#pause = { reason: wait.reason, isHandOver: false };
        this.#pauseActiveRun();
      }
    }, this.#pauseAfterMs);
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #pauseActiveRun(): void {
    if (!this.#pause || !this.#runner.runId) return;
    this.#files.beforePause?.();
    // This fails if another worker already has the lease, and it still stops the run here.
    this.#runner.pause(this.#pause.reason).catch(() => undefined);
  }
}
