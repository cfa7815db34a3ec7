// The limits on images that every provider accepts, and how a message's images are made to fit them.
import { messageOf, TenonError } from './errors.js';
import { type ContentPart, type ImagePart, textContent } from './messages.js';

/** Bedrock and Google take 5 MB of base64 for an image. */
export const MAX_IMAGE_BYTES = 3_750_000;

/** Anthropic's limit in pixels once a request has more than 20 images, which any thread may reach. */
export const MAX_IMAGE_SIDE = 2000;

/**
 * For all the images of a request. Anthropic takes 100 images and a body of 32 MB, and some of
 * Google's services a body of 20 MB. `characters` is of base64, and leaves room for the text.
 */
export const REQUEST_LIMIT = { count: 100, characters: 18_000_000 };

/**
 * Half of a request, in bytes. The tiles of one image share it. So do the images of a message that
 * are too large together.
 */
export const SHARED_BYTES = (REQUEST_LIMIT.characters / 2) * 0.75;

/** Returns the part itself if it fits. Throws an error about `name` if it is unusable. */
type ImageFitter = (name: string, part: ImagePart, maxBytes: number) => Promise<ImagePart[]>;

let fitter: ImageFitter = async (_name, part) => [part];

/** The core runs in browsers too and has no decoder, so the package's entry point sets one. */
export function setImageFitter(fit: ImageFitter): void {
  fitter = fit;
}

/** The parts that are known to fit. Each is checked once, though it recurs in every request. */
const fitted = new WeakSet<ImagePart>();

export function imagesOf(content: readonly { type: string }[]): ImagePart[] {
  return content.filter((part): part is ImagePart => part.type === 'image');
}

export function sizeOfImages(images: readonly ImagePart[]): number {
  return images.reduce((total, { data }) => total + data.length, 0);
}

interface Fitted {
  /** The array that was given, if all its images fit. */
  content: ContentPart[];
  /** Why each unusable image was replaced by a note. */
  problems: string[];
}

/** Shrinks the images that are too large, alone or together. */
export async function fitImages(given: ContentPart[]): Promise<Fitted> {
  const singly = await fitEach(given);
  if (sizeOfImages(imagesOf(singly.content)) <= REQUEST_LIMIT.characters) return singly;
  return fitEach(given, Math.floor(SHARED_BYTES / imagesOf(given).length));
}

async function fitEach(given: ContentPart[], maxBytes?: number): Promise<Fitted> {
  const content: ContentPart[] = [];
  const problems: string[] = [];
  let number = 0;
  for (const part of given) {
    if (part.type === 'image') number++;
    if (part.type !== 'image' || (fitted.has(part) && maxBytes === undefined)) {
      content.push(part);
      continue;
    }
    try {
      if (number > REQUEST_LIMIT.count) throw tooMany(number);
      const parts = await fitter(`Image ${number}`, part, maxBytes ?? SHARED_BYTES);
      for (const each of parts) fitted.add(each);
      content.push(...parts);
    } catch (error) {
      problems.push(messageOf(error));
      content.push(...textContent(`\n[Left out: ${messageOf(error)}]`));
    }
  }
  const isSame = content.length === given.length && content.every((it, n) => it === given[n]);
  return { content: isSame ? given : content, problems };
}

/** `fitImages` for a message whose sender is there to correct it. Throws for an unusable image. */
export async function fitImagesOrThrow(given: ContentPart[]): Promise<ContentPart[]> {
  const { content, problems } = await fitImages(given);
  if (problems[0]) throw new TenonError('usage', problems[0]);
  return content;
}

function tooMany(number: number): Error {
  return new Error(`Image ${number} is past the limit of ${REQUEST_LIMIT.count} in one message.`);
}
