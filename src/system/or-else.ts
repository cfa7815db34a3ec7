/** Returns `fallback` if `read` throws, as when a file or a process is gone by the time it is read. */
export function orElse<T>(fallback: T, read: () => T): T {
  try {
    return read();
  } catch {
    return fallback;
  }
}
