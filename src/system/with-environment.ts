/** Replaces `process.env` during a synchronous call, for a library that reads nothing else. */
export function withEnvironment<T>(env: NodeJS.ProcessEnv, call: () => T): T {
  const original = process.env;
  process.env = env;
  try {
    return call();
  } finally {
    process.env = original;
  }
}
