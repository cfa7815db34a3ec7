import type { ImagePart } from '../../core/messages.js';
import { type Image as Fitted, fitImage, MAX_SOURCE_BYTES } from '../images/fit-image.js';
import { type FileStart, readStart } from './read.js';

export type Image = Fitted & { part: ImagePart };

/**
 * The image in a file, detected by content and shrunk if it is too large for a provider, or
 * undefined if the file is not an image. Reads the rest of the file if `start` is not all of it.
 */
export async function asImage(path: string, start: FileStart): Promise<Image | undefined> {
  const { imageDimensionsFromData } = await import('image-dimensions');
  const needsRest = start.bytes.length < start.size && imageDimensionsFromData(start.bytes);
  const { bytes } = needsRest ? readStart(path, MAX_SOURCE_BYTES + 1) : start;
  const image = await fitImage(path, bytes);
  const part = image?.parts[0];
  return part && { ...image, part };
}
