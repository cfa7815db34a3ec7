// While Tenon is suspended by Ctrl-Z, or blocked on an editor, it cannot monitor background jobs.
// Code that relies on that monitoring registers here, to pause those jobs for that time.

/** Pauses something, runs `away`, and resumes it. */
type Hold = (away: () => Promise<void>) => Promise<void>;

const holds = new Set<Hold>();

/** Applies `hold` whenever this process is suspended or blocked, until the returned function is called. */
export function pauseWhileBlocked(hold: Hold): () => void {
  holds.add(hold);
  listen();
  return () => {
    holds.delete(hold);
    if (holds.size === 0) process.off('SIGTSTP', suspend);
  };
}

/** Runs work that blocks this process, inside every registered hold. */
export function whileBlocked(work: () => void): Promise<void> {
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
  whileBlocked(() => process.kill(process.pid, 'SIGTSTP')).catch(() => {});
}
