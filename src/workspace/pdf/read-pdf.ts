import { join } from 'node:path';
import { preview } from '../../core/clip.js';
import { messageOf } from '../../core/errors.js';
import { Mutex } from '../../core/mutex.js';
import { distFolder } from '../../system/dist-folder.js';
import { runProgram } from '../../system/process-run.js';
import { FileError } from '../files/file-error.js';
import { formatSize, MEGABYTE, readStart, statFile } from '../files/read.js';
import { type Extraction, MAX_MEMORY_BYTES, type PdfPages } from './extraction.js';

const MAX_PDF_BYTES = 128 * MEGABYTE;
const MAX_PAGES = 100;
const LIMITS = { timeoutMs: 30_000, maxBytes: MEGABYTE };

export const USE_PDFTOTEXT = 'Try `pdftotext` with run_command.';

/** One reader runs at a time, which bounds the memory that they take together. */
const reading = new Mutex();

/** The built `reader-main.ts`. Its folder holds all that it needs. */
export function pdfReaderPath(): string {
  return join(distFolder(), 'pdf-reader', 'main.mjs');
}

/** Readers accept a header anywhere in the first kilobyte, but a text file may mention one there. */
export function isPdf(path: string, start: Buffer): boolean {
  const at = start.subarray(0, 1024).indexOf('%PDF-');
  return at === 0 || (at > 0 && /\.pdf$/i.test(path));
}

/**
 * The text of pages from `first` on, as many as fit one result. A PDF can be built to take any time
 * and memory, so it is parsed in a process of its own.
 */
export async function readPdf(
  path: string,
  { first, limit = MAX_PAGES }: { first: number; limit?: number },
  signal: AbortSignal,
): Promise<PdfPages> {
  const { size } = statFile(path);
  if (size > MAX_PDF_BYTES) {
    const problem = `is a PDF of ${formatSize(size)}, over the limit of ${formatSize(MAX_PDF_BYTES)}`;
    throw new FileError(path, problem, USE_PDFTOTEXT);
  }
  const unreadable = (why: string) =>
    new FileError(path, `is a PDF that could not be read: ${why}`, USE_PDFTOTEXT);
  const args = [pdfReaderPath(), String(first), String(Math.min(limit, MAX_PAGES))];
  const { code, stdout } = await reading.runExclusive(() => {
    const options = { ...LIMITS, cwd: '/', env: {}, signal, input: [readStart(path, size).bytes] };
    return runProgram(process.execPath, args, options).catch((error) => {
      throw unreadable(
        messageOf(error)
          .replace(/^\S+(?= did not)/, 'the parser')
          .replace(/\.$/, ''),
      );
    });
  });
  if (code === null)
    throw unreadable(`it needs more than ${formatSize(MAX_MEMORY_BYTES)} of memory`);
  if (code !== 0) throw unreadable(`the parser ended with exit code ${code}`);
  const extraction: Extraction = JSON.parse(stdout.toString());
  if (!('failure' in extraction)) return extraction;
  if (extraction.failure === 'encrypted') {
    throw new FileError(
      path,
      'is a PDF that is encrypted with a password',
      'Ask the user for a copy without one.',
    );
  }
  const cause = preview(extraction.cause, 200).replace(/\.$/, '');
  throw new FileError(path, `is a damaged or incomplete PDF (${cause})`, USE_PDFTOTEXT);
}
