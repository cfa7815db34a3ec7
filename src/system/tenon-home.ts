import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** The folder of the user's own settings, instructions and threads. */
export function tenonHome(env: Record<string, string | undefined> = process.env): string {
  const home = env.TENON_HOME?.trim() || '~/.tenon';
  return /^~(\/|$)/.test(home) ? join(homedir(), home.slice(1)) : resolve(home);
}
