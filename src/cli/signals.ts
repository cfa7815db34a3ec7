import { EXIT } from './exit-code.js';

/**
 * A wrapper such as npm forwards the Ctrl-C that the terminal has already delivered. A repeat
 * within this time counts as the same signal.
 */
export const SIGNAL_ECHO_MS = 500;

/** The first signal calls `stop`, and a second one exits at once. */
export function stopOnSignals(stop: () => void): void {
  let firstAt: number | undefined;
  const onSignal = (): void => {
    if (firstAt !== undefined && Date.now() - firstAt > SIGNAL_ECHO_MS) process.exit(EXIT.stopped);
    firstAt ??= Date.now();
    stop();
  };
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, onSignal);
}

export function untilSignal(): Promise<void> {
  return new Promise((resolve) => stopOnSignals(resolve));
}
