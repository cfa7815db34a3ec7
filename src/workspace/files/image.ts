import type { ImagePart } from '../../core/messages.js';
import { FileError } from './file-error.js';
import { type FileStart, formatSize, MEGABYTE } from './read.js';

// The strictest provider's limits: 5 MB once in base64, and 8000 pixels on a side.
const MAX_BYTES = 3.75 * MEGABYTE;
const MAX_PIXELS = 8000;

/** The formats that every provider takes, each with a test that the file was not cut short. */
const IS_COMPLETE: Record<string, (bytes: Buffer) => boolean> = {
  png: (bytes) => bytes.includes('IEND'),
  jpeg: (bytes) => bytes.lastIndexOf('ffd9', undefined, 'hex') > bytes.indexOf('ffda', 0, 'hex'),
  gif: (bytes) => bytes.includes('003b', -16, 'hex'),
  webp: (bytes) => bytes.readUInt32LE(4) + 8 <= bytes.length,
};

export interface Image {
  part: ImagePart;
  width: number;
  height: number;
}

/**
 * The image in a file, detected by content, or undefined if the file is not an image. Throws for an
 * image that a provider would reject, so that it never enters the transcript.
 */
export async function asImage(
  path: string,
  { bytes, size }: FileStart,
): Promise<Image | undefined> {
  const { imageDimensionsFromData } = await import('image-dimensions');
  const header = imageDimensionsFromData(bytes);
  if (!header) return undefined;
  const { type, width, height } = header;
  const isComplete = IS_COMPLETE[type];
  if (!isComplete) {
    const advice = 'Convert a copy to PNG or JPEG with run_command, and read that.';
    throw new FileError(path, `is an image in ${type.toUpperCase()} format`, advice);
  }
  if (size > MAX_BYTES || Math.max(width, height) > MAX_PIXELS) {
    throw new FileError(
      path,
      `is too large an image to show (${width}x${height}, ${formatSize(size)})`,
      `Read a copy scaled to at most ${MAX_PIXELS} pixels a side and ${formatSize(MAX_BYTES)}.`,
    );
  }
  if (width * height === 0 || !isComplete(bytes)) {
    throw new FileError(path, `is a damaged or incomplete ${type.toUpperCase()} image`);
  }
  const data = bytes.toString('base64');
  return { part: { type: 'image', mediaType: `image/${type}`, data }, width, height };
}
