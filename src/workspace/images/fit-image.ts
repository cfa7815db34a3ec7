import { MAX_IMAGE_BYTES, MAX_IMAGE_SIDE, SHARED_BYTES } from '../../core/images.js';
import type { ImagePart } from '../../core/messages.js';
import { Mutex } from '../../core/mutex.js';
import { runProgram } from '../../system/process-run.js';
import { FileError } from '../files/file-error.js';
import { formatSize, MEGABYTE } from '../files/read.js';
import { shrinkerPath } from './shrinker-path.js';

export const MAX_SOURCE_BYTES = 64 * MEGABYTE;
/** The decoder needs about 15 bytes a pixel, and a file of a few kilobytes can claim billions. */
const MAX_SOURCE_MEGAPIXELS = 70;
const SHRINKER_LIMITS = { timeoutMs: 60_000, maxBytes: 16 * MEGABYTE };

/** The formats that every provider takes, each with a test that the file was not cut short. */
const IS_COMPLETE: Record<string, (bytes: Buffer) => boolean> = {
  png: (bytes) => bytes.includes('IEND'),
  jpeg: (bytes) => bytes.lastIndexOf('ffd9', undefined, 'hex') > bytes.indexOf('ffda', 0, 'hex'),
  gif: (bytes) => bytes.includes('003b', -16, 'hex'),
  webp: (bytes) => bytes.readUInt32LE(4) + 8 <= bytes.length,
};

export interface Image {
  /** What the model is sent: one image, or several tiles of a very tall or wide one. */
  parts: ImagePart[];
  /** The size of the original. */
  width: number;
  height: number;
}

/** One shrinker runs at a time, which bounds the memory that they take together. */
const shrinking = new Mutex();

/**
 * Turns bytes into an image that every provider accepts. One that fits is not touched, and a larger
 * one is shrunk. Returns undefined if the bytes are not an image, and throws a `FileError` about
 * `name` if it is damaged or past the limits.
 */
export async function fitImage(
  name: string,
  bytes: Buffer,
  maxBytes = SHARED_BYTES,
): Promise<Image | undefined> {
  const { imageDimensionsFromData } = await import('image-dimensions');
  const header = imageDimensionsFromData(bytes);
  if (!header) return undefined;
  const { type, width, height } = header;
  const isComplete = IS_COMPLETE[type];
  if (!isComplete) {
    const advice = 'Convert a copy to PNG or JPEG, and use that.';
    throw new FileError(name, `is an image in ${type.toUpperCase()} format`, advice);
  }
  if (bytes.length > MAX_SOURCE_BYTES || width * height > MAX_SOURCE_MEGAPIXELS * 1e6) {
    const limits = `${MAX_SOURCE_MEGAPIXELS} megapixels or ${formatSize(MAX_SOURCE_BYTES)}`;
    const problem = `is a ${width}x${height} image over the limit of ${limits}`;
    throw new FileError(name, problem, 'Crop a copy or scale it down, and use that.');
  }
  const damaged = `is a damaged or incomplete ${type.toUpperCase()} image`;
  if (width * height === 0 || !isComplete(bytes)) throw new FileError(name, damaged);

  const isLight = bytes.length <= Math.min(maxBytes, MAX_IMAGE_BYTES);
  if (isLight && Math.max(width, height) <= MAX_IMAGE_SIDE) {
    const data = bytes.toString('base64');
    return { parts: [{ type: 'image', mediaType: `image/${type}`, data }], width, height };
  }
  const image = await shrinking
    .runExclusive(() => runShrinker(bytes, maxBytes))
    .catch(({ message }: Error) => {
      throw new FileError(name, `is too large to show, and could not be shrunk (${message})`);
    });
  if (!image) throw new FileError(name, damaged);
  return image;
}

/** `fitImage` for an image that is already in a message. Returns the same part if it fits. */
export async function fitImagePart(
  name: string,
  part: ImagePart,
  maxBytes: number,
): Promise<ImagePart[]> {
  const image = await fitImage(name, Buffer.from(part.data, 'base64'), maxBytes);
  if (!image) throw new FileError(name, 'is not a PNG, JPEG, GIF or WebP image in base64');
  const [first, ...others] = image.parts;
  if (first?.data === part.data && first.mediaType === part.mediaType) return [part];
  const note = [part.note, first?.note].filter(Boolean).join(' ');
  return first && note ? [{ ...first, note }, ...others] : image.parts;
}

/**
 * Decoding takes seconds and hundreds of megabytes, which WebAssembly never gives back, so it runs
 * in a process of its own. Returns undefined if the image cannot be decoded.
 */
async function runShrinker(bytes: Buffer, maxBytes: number): Promise<Image | undefined> {
  const { code, stdout } = await runProgram(process.execPath, [shrinkerPath(), String(maxBytes)], {
    ...SHRINKER_LIMITS,
    cwd: '/',
    env: {},
    input: [bytes],
  });
  if (code === null) throw new Error('the decoder was killed, perhaps for lack of memory');
  if (code !== 0) throw new Error(`the decoder ended with exit code ${code}`);
  return JSON.parse(stdout.toString()) ?? undefined;
}
