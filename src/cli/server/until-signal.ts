import { EXIT } from '../exit-code.js';

export async function untilSignal(): Promise<void> {
  let firstAt: number | undefined;
  await new Promise<void>((resolve) => {
    const onSignal = (): void => {
      // A second one does not wait. A wrapper such as npm passes on the one that the terminal has sent.
      if (firstAt !== undefined && Date.now() - firstAt > 500) process.exit(EXIT.stopped);
      firstAt ??= Date.now();
      resolve();
    };
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, onSignal);
  });
}
