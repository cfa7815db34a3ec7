// What Tenon and the process that reads a PDF agree on.

/** As much as one read of a text file gives. */
export const MAX_TEXT_BYTES = 50 * 1024;
export const MAX_MEMORY_BYTES = 1024 * 1024 * 1024;

export interface PdfPage {
  text: string;
  problem?: 'damaged' | 'cut';
}

export interface PdfPages {
  /** How many pages the whole document has. */
  count: number;
  pages: PdfPage[];
}

export type Extraction =
  PdfPages | { failure: 'encrypted' } | { failure: 'damaged'; cause: string };
