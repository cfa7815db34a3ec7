// The process that extracts a PDF's text. It reads the file from stdin, takes the first page and
// the number of pages as arguments, and prints an `Extraction` as JSON.
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { Worker } from 'node:worker_threads';
import type { PDFPageProxy } from 'pdfjs-dist';
import { type Extraction, MAX_MEMORY_BYTES, MAX_TEXT_BYTES, type PdfPage } from './extraction.js';

/** After this long it returns the pages that it has, well before it would be killed. */
const ENOUGH_MS = 10_000;

async function extract(data: Uint8Array, first: number, limit: number): Promise<Extraction> {
  const { getDocument } = await loadPdfJs();
  const document = await getDocument({
    data,
    // Fonts for Chinese, Japanese and Korean often name one of these tables instead of holding it.
    cMapUrl: `${join(dirname(process.argv[1] ?? ''), 'cmaps')}/`,
    isEvalSupported: false,
    verbosity: 0,
  }).promise;
  const pages: PdfPage[] = [];
  let room = MAX_TEXT_BYTES;
  const last = Math.min(document.numPages, first + limit - 1);
  for (let number = first; number <= last; number++) {
    const text = await document
      .getPage(number)
      .then(textOf)
      .catch(() => undefined);
    const bytes = Buffer.from(text ?? '');
    if (bytes.length > room && pages.length > 0) break;
    if (text === undefined) pages.push({ text: '', problem: 'damaged' });
    else if (bytes.length > room)
      pages.push({ text: bytes.toString('utf8', 0, room), problem: 'cut' });
    else pages.push({ text });
    room -= bytes.length;
    if (room <= 0 || performance.now() > ENOUGH_MS) break;
  }
  return { count: document.numPages, pages };
}

/** The page's text, followed by what its form fields and comments hold. */
async function textOf(page: PDFPageProxy): Promise<string> {
  const { items } = await page.getTextContent();
  const text = items.map((it) => ('str' in it ? it.str + (it.hasEOL ? '\n' : '') : '')).join('');
  const annotations = await page.getAnnotations();
  const notes = annotations.flatMap(({ subtype, fieldName, fieldValue, contentsObj }) => {
    if (fieldName && fieldValue?.length) return `[Field ${fieldName}: ${fieldValue}]`;
    const isComment = contentsObj?.str && subtype !== 'Popup' && subtype !== 'Link';
    return isComment ? `[Comment: ${contentsObj.str}]` : [];
  });
  page.cleanup();
  // Glyphs without a known character come out as control characters.
  return [text, ...notes]
    .join('\n')
    .replace(/[^\P{Cc}\n\t]/gu, '\ufffd')
    .trim();
}

async function loadPdfJs(): Promise<typeof import('pdfjs-dist')> {
  // PDF.js makes a DOMMatrix as it loads, but uses it only to draw.
  Object.assign(globalThis, { DOMMatrix: Object });
  // @ts-expect-error It has no types. Loading it makes PDF.js parse in this thread.
  await import('pdfjs-dist/legacy/build/pdf.worker.mjs');
  return import('pdfjs-dist/legacy/build/pdf.mjs');
}

/** A few kilobytes can inflate to gigabytes, outside V8's heap and without a pause for a timer. */
function limitMemory(): void {
  const watch = `setInterval(() => {
    if (process.memoryUsage.rss() > ${MAX_MEMORY_BYTES}) process.kill(process.pid, 'SIGKILL');
  }, 10)`;
  new Worker(watch, { eval: true }).unref();
}

limitMemory();
const [first = 1, limit = 1] = process.argv.slice(2).map(Number);
const extraction = await extract(new Uint8Array(await buffer(process.stdin)), first, limit).catch(
  ({ name, message }: Error): Extraction =>
    name === 'PasswordException'
      ? { failure: 'encrypted' }
      : { failure: 'damaged', cause: message },
);
process.stdout.write(JSON.stringify(extraction), () => process.exit());
