import { join } from 'node:path';
import { Mutex } from '../../core/mutex.js';
import { distFolder } from '../../system/dist-folder.js';
import { runProgram } from '../../system/process-run.js';
import { MEGABYTE } from '../files/read.js';
import type { Conversion } from './conversion.js';

const LIMITS = { timeoutMs: 20_000, maxBytes: 64 * MEGABYTE };
const MEMORY_LIMIT = '--max-old-space-size=1024';

/** One converter runs at a time, which bounds the memory that they take together. */
const converting = new Mutex();

/** The built `converter-main.ts`. Its folder holds all that it needs. */
export function htmlConverterPath(): string {
  return join(distFolder(), 'html-converter', 'main.mjs');
}

/** A page as Markdown. A crafted one keeps a parser busy for minutes, so that has a process of its own. */
export async function convertHtml(html: string, url: URL, signal: AbortSignal): Promise<string> {
  const failure = (problem: string) =>
    new Error(`The page's HTML ${problem}. Look for a smaller page or a text version.`);
  const input = [Buffer.from(JSON.stringify({ html, url }))];
  const options = { ...LIMITS, cwd: '/', env: {}, signal, input };
  const { code, stdout, truncated } = await converting
    .runExclusive(() => runProgram(process.execPath, [MEMORY_LIMIT, htmlConverterPath()], options))
    .catch(({ message }: Error) => {
      throw failure(`could not be converted (${message})`);
    });
  if (truncated || code === null) throw failure('is too large to convert');
  if (code !== 0) throw failure(`could not be converted (the parser's exit code was ${code})`);
  const conversion: Conversion = JSON.parse(stdout.toString());
  if ('problem' in conversion) throw failure(conversion.problem);
  return conversion.markdown;
}
