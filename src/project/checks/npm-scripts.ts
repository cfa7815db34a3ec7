// Reads which package scripts a check started, from the banners that npm and pnpm print.
import type { CheckRun } from './check-runner.js';

/** Matches `> semver@7.8.0 postlint` or `> postlint`, above the line with the script's text. */
const BANNER = /(?<=^\n?|\n\n)> (?:\S+@\S* )?([\w:.-]{1,100})(?: \/.*)?\n> /g;

export function scriptsStarted({ output }: CheckRun): string[] {
  return Array.from(output.matchAll(BANNER), ([, name = '']) => name);
}

/** The output from the last script's banner on, or all of it if there is no banner. */
export function lastScriptOutput({ output }: CheckRun): string {
  return output.slice([...output.matchAll(BANNER)].at(-1)?.index);
}

/** Whether `now` stopped in a script that `before` got past. */
export function stopsEarlier(now: CheckRun, before: CheckRun): boolean {
  const [started, earlier] = [scriptsStarted(now), scriptsStarted(before)];
  const isShorter = started.length > 0 && started.length < earlier.length;
  return isShorter && started.every((name, n) => name === earlier[n]);
}
