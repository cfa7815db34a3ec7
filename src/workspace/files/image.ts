import { fitImage, type Image, MAX_SOURCE_BYTES } from '../images/fit-image.js';
import { type FileStart, readStart } from './read.js';

export type { Image };

/**
 * The image in a file, detected by content and shrunk if it is too large for a provider, or
 * undefined if the file is not an image. Reads the rest of the file if `start` is not all of it.
 */
export async function asImage(path: string, start: FileStart): Promise<Image | undefined> {
  const { imageDimensionsFromData } = await import('image-dimensions');
  const needsRest = start.bytes.length < start.size && imageDimensionsFromData(start.bytes);
  return fitImage(path, (needsRest ? readStart(path, MAX_SOURCE_BYTES + 1) : start).bytes);
}
