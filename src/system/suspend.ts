// While this process is suspended, or waits for a program that has the terminal, it can watch nothing.
// Whatever is safe only while it watches has to stand still for that time.

/** Runs `away` with something held still. */
type Hold = (away: () => Promise<void>) => Promise<void>;

const holds = new Set<Hold>();

/** Applies `hold` whenever this process is away, until the returned function is called. */
export function holdWhileAway(hold: Hold): () => void {
  holds.add(hold);
  listen();
  return () => {
    holds.delete(hold);
    if (holds.size === 0) process.off('SIGTSTP', suspend);
  };
}

/** Runs work that blocks this process. */
export function whileAway(work: () => void): Promise<void> {
  const away = async (): Promise<void> => {
    // With no listener, the signal stops the process at once.
    process.off('SIGTSTP', suspend);
    try {
      work();
    } finally {
      listen();
    }
  };
  return [...holds].reduce<() => Promise<void>>((inner, hold) => () => hold(inner), away)();
}

/** A program that handles Ctrl-Z itself is left to do so. */
function listen(): void {
  if (holds.size > 0 && process.listenerCount('SIGTSTP') === 0) process.on('SIGTSTP', suspend);
}

function suspend(): void {
  whileAway(() => process.kill(process.pid, 'SIGTSTP')).catch(() => {});
}
