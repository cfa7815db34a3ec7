// What read_file gives for a PDF.
import type { ToolResult } from '../../core/tool-result.js';
import { counted } from '../../core/wording.js';
import { FileError } from '../../workspace/files/file-error.js';
import type { PdfPage } from '../../workspace/pdf/extraction.js';
import { readPdf, USE_PDFTOTEXT } from '../../workspace/pdf/read-pdf.js';
import { summarised } from './results.js';

const VIEW_AS_IMAGE =
  'To see a page, make an image of it with run_command (`pdftoppm -png -f PAGE -l PAGE`), and read that.';

const PROBLEMS = {
  damaged: '[This page is damaged, and its text cannot be read.]',
  cut: `[The rest of this page is cut. ${USE_PDFTOTEXT}]`,
};

export async function pdfResult(
  path: string,
  range: { first: number; limit?: number },
  signal: AbortSignal,
): Promise<ToolResult> {
  const { first } = range;
  const { count, pages } = await readPdf(path, range, signal);
  if (pages.length === 0) {
    throw new FileError(path, `has ${counted(count, 'page')}`, 'In a PDF, offset counts pages.');
  }
  if (pages.length === count && pages.every(isBlank)) {
    throw new FileError(path, 'is a PDF without text, probably a scan', VIEW_AS_IMAGE);
  }
  const last = first + pages.length - 1;
  const text = [
    ...pages.flatMap((page, index) => [
      `[Page ${first + index} of ${count}]`,
      page.text,
      page.problem && PROBLEMS[page.problem],
    ]),
    `[Only text is shown, and no figure or scan. ${VIEW_AS_IMAGE}]`,
    last < count && `[Continue with offset ${last + 1}.]`,
  ];
  return summarised(text.filter(Boolean).join('\n'), counted(pages.length, 'page'));
}

function isBlank({ text, problem }: PdfPage): boolean {
  return text === '' && !problem;
}
