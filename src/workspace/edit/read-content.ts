import { statIfPresent } from '../files/folders.js';
import { MEGABYTE, readTextFile } from '../files/read.js';
import { type Content, plainContent } from './content.js';

/** Plots make a notebook far larger than its text. */
const MAX_NOTEBOOK_BYTES = 64 * MEGABYTE;

export function isNotebook(path: string): boolean {
  return /\.ipynb$/i.test(path);
}

/** Throws a `FileError` if the file is missing, binary or too large. */
export async function readContent(path: string): Promise<Content> {
  return contentOf(path, readTextFile(path, isNotebook(path) ? MAX_NOTEBOOK_BYTES : undefined));
}

/** Like `readContent`, but a missing file is empty. */
export function readContentIfPresent(path: string): Promise<Content> {
  return statIfPresent(path) ? readContent(path) : contentOf(path, Buffer.of());
}

export async function contentOf(path: string, bytes: Buffer): Promise<Content> {
  if (!isNotebook(path)) return plainContent(bytes);
  const { notebookContent } = await import('../notebook/notebook-content.js');
  return notebookContent(bytes);
}
