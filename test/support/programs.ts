import { spawnSync } from 'node:child_process';

/** Skips the test, saying why, unless `probe` runs. In CI a missing program is a failure. */
export function requireProgram(context, ...probe) {
  const [program, ...args] = probe;
  if (spawnSync(program, args, { stdio: 'ignore' }).status === 0) return;
  const reason = `needs ${program}: \`${probe.join(' ')}\` did not run`;
  if (process.env.TENON_TEST_NO_SKIPS) throw new Error(reason);
  context.skip(reason);
}
