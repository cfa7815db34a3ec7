import type { ImagePart } from '../../../src/core/messages.js';

export const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

/** As much as one request to the server holds. The server shrinks what is too large for a model. */
const MAX_BYTES = 45_000_000;
export const MAX_IMAGES = 10;

export async function readImage(file: File): Promise<ImagePart> {
  if (!IMAGE_TYPES.includes(file.type))
    throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image.`);
  if (file.size > MAX_BYTES)
    throw new Error(`${file.name} is over ${MAX_BYTES / 1e6} MB. Crop or shrink it.`);
  const reader = new FileReader();
  reader.readAsDataURL(file);
  await new Promise((resolve, reject) =>
    Object.assign(reader, { onload: resolve, onerror: () => reject(reader.error) }),
  );
  return { type: 'image', mediaType: file.type, data: String(reader.result).split(',')[1] ?? '' };
}
