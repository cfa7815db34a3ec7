// Runs only in the shrinker's process, whose end frees the decoder's memory.
import { crop, PhotonImage, resize, SamplingFilter } from '@silvia-odwyer/photon-node';
import { MAX_IMAGE_BYTES } from '../../core/images.js';
import type { ImagePart } from '../../core/messages.js';
import { exifOrientation } from './exif-orientation.js';
import type { Image } from './fit-image.js';
import { planTiles, type Size, type Tile } from './tiles.js';

/** PNG keeps text sharp. Past this size, a JPEG leaves room for more images in a request. */
const SMALL_PNG_BYTES = 750_000;
const JPEG_QUALITIES = [85, 65];
/** How much smaller the next try is, when no encoding is small enough. */
const RETRY_SCALE = 0.7;

/** Scales an image down and turns it upright. Its tiles have `maxBytes` at most, all together. */
export function shrink(file: Buffer, maxBytes: number): Image | undefined {
  const source = decode(file);
  if (!source) return undefined;
  const orientation = exifOrientation(file);
  const turned = ({ width, height }: Size): Size =>
    orientation > 4 ? { width: height, height: width } : { width, height };
  const original = turned(sizeOf(source));

  for (let plan = planTiles(original); ; plan = planTiles(scaledBy(plan, RETRY_SCALE))) {
    const { width, height } = turned(plan);
    const upright = orient(resize(source, width, height, SamplingFilter.Lanczos3), orientation);
    const { tiles } = plan;
    const parts = tiles.flatMap((tile, index) => {
      const pixels = crop(upright, tile.x, tile.y, tile.x + tile.width, tile.y + tile.height);
      const part = encode(pixels, Math.min(maxBytes / tiles.length, MAX_IMAGE_BYTES));
      const notes = [
        index === 0 && describeScale(original, plan),
        index === 0 && mayBeAnimated(file) && 'Of an animation, this is the first frame.',
        tiles.length > 1 && describeTile(tile, index, tiles.length),
      ];
      return part ? { ...part, note: notes.filter(Boolean).join(' ') } : [];
    });
    if (parts.length === tiles.length) return { parts, ...original };
  }
}

function decode(file: Buffer): PhotonImage | undefined {
  try {
    return PhotonImage.new_from_byteslice(file);
  } catch {
    return undefined;
  }
}

/** Applies an EXIF orientation. */
function orient(image: PhotonImage, orientation: number): PhotonImage {
  if (orientation === 1) return image;
  const { width, height } = sizeOf(image);
  const isTransposed = orientation > 4;
  const mirrorsX = [2, 3, 7, 8].includes(orientation);
  const mirrorsY = [3, 4, 6, 7].includes(orientation);
  const from = new Uint32Array(image.get_raw_pixels().buffer);
  const to = new Uint32Array(from.length);
  for (let y = 0; y < height; y++) {
    const row = mirrorsY ? height - 1 - y : y;
    for (let x = 0; x < width; x++) {
      const column = mirrorsX ? width - 1 - x : x;
      to[isTransposed ? column * height + row : row * width + column] = from[y * width + x] ?? 0;
    }
  }
  const bytes = new Uint8Array(to.buffer);
  return isTransposed
    ? new PhotonImage(bytes, height, width)
    : new PhotonImage(bytes, width, height);
}

/** Returns undefined if no encoding is small enough. */
function encode(image: PhotonImage, maxBytes: number): ImagePart | undefined {
  const png = image.get_bytes();
  // JPEG has no transparency, and any colour in its place could hide what is drawn on it.
  if (png.length <= Math.min(maxBytes, SMALL_PNG_BYTES) || isTransparent(image)) {
    return png.length <= maxBytes ? toPart('image/png', png) : undefined;
  }
  for (const quality of JPEG_QUALITIES) {
    const jpeg = image.get_bytes_jpeg(quality);
    if (jpeg.length <= maxBytes) return toPart('image/jpeg', jpeg);
  }
  return undefined;
}

/** A few transparent pixels, such as a window's round corners, do not count. */
function isTransparent(image: PhotonImage): boolean {
  const bytes = image.get_raw_pixels();
  let transparent = 0;
  for (let alpha = 3; alpha < bytes.length; alpha += 4) {
    if ((bytes[alpha] ?? 0) < 250) transparent++;
  }
  return transparent > bytes.length / 4 / 1000;
}

function toPart(mediaType: string, bytes: Uint8Array): ImagePart {
  return { type: 'image', mediaType, data: Buffer.from(bytes).toString('base64') };
}

function mayBeAnimated(file: Buffer): boolean {
  return ['NETSCAPE2.0', 'ANIM', 'acTL'].some((mark) => file.subarray(0, 1024).includes(mark));
}

function describeScale(original: Size, shown: Size): string {
  const start = `The original is ${original.width}x${original.height}`;
  if (shown.width === original.width && shown.height === original.height) return `${start}.`;
  const factor = Math.max(original.width, original.height) / Math.max(shown.width, shown.height);
  return `${start}, scaled here to ${shown.width}x${shown.height}. Multiply coordinates by ${factor.toFixed(3)} for the original.`;
}

function describeTile({ x, y }: Tile, index: number, count: number): string {
  return `This is tile ${index + 1} of ${count}, and starts at x=${x}, y=${y}.`;
}

function sizeOf(image: PhotonImage): Size {
  return { width: image.get_width(), height: image.get_height() };
}

function scaledBy({ width, height }: Size, scale: number): Size {
  return { width: width * scale, height: height * scale };
}
