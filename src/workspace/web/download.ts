// Follows a URL's redirects and reads what it leads to, within limits of size and time.
import { promisify } from 'node:util';
import { brotliDecompress, unzip } from 'node:zlib';
import type { HttpResponse } from '../../system/http.js';
import { formatSize, MEGABYTE } from '../files/read.js';

const MAX_REDIRECTS = 10;
const MAX_BYTES = 16 * MEGABYTE;
const BODY_S = 60;
const REDIRECTS = [301, 302, 303, 307, 308];
const DECOMPRESSORS = new Map([
  ['gzip', promisify(unzip)],
  ['deflate', promisify(unzip)],
  ['br', promisify(brotliDecompress)],
]);
const TOO_LARGE =
  `The page is over the limit of ${formatSize(MAX_BYTES)}. ` +
  'If you need it, download it with a command.';

export interface Download {
  /** Where the redirects ended. */
  url: URL;
  status: number;
  contentType: string;
  bytes: Buffer;
}

/** `open` makes each request. `from` is the URL that redirected to this one. */
export async function download(
  given: string,
  open: (url: URL, from?: URL) => Promise<HttpResponse>,
): Promise<Download> {
  let from: URL | undefined;
  let url = parseUrl(given);
  for (let count = 0; count <= MAX_REDIRECTS; count++) {
    const response = await open(url, from);
    const { status, headers } = response;
    try {
      if (!REDIRECTS.includes(status) || !headers.location) {
        const bytes = await readBody(response);
        return { url, status, contentType: headers['content-type'] ?? '', bytes };
      }
    } finally {
      response.close();
    }
    // Node reads a header as Latin-1, and servers send this one as UTF-8.
    [from, url] = [url, parseUrl(Buffer.from(headers.location, 'latin1').toString(), url)];
    url.hash ||= from.hash;
  }
  throw new Error(`${given} redirects more than ${MAX_REDIRECTS} times. It may need a login.`);
}

export function parseUrl(text: string, from?: URL): URL {
  const url = URL.parse(text, from?.href);
  const subject = from ? `${from.href} redirects to a URL that` : 'The URL';
  if (!url)
    throw new Error(`${subject} is not valid. It should look like https://example.com/docs.`);
  if (url.protocol !== 'http:' && url.protocol !== 'https:') {
    throw new Error(`${subject} starts with ${url.protocol}. Only http and https can be fetched.`);
  }
  if (url.username || url.password) {
    throw new Error(`${subject} holds a user name or password. web_fetch sends no credentials.`);
  }
  return url;
}

async function readBody({ headers, body, close }: HttpResponse): Promise<Buffer> {
  if (Number(headers['content-length']) > MAX_BYTES) throw new Error(TOO_LARGE);
  const chunks: Uint8Array[] = [];
  let [size, isLate] = [0, false];
  const timer = setTimeout(() => {
    isLate = true;
    close();
  }, BODY_S * 1000);
  try {
    for await (const chunk of body) {
      size += chunk.length;
      if (size > MAX_BYTES) throw new Error(TOO_LARGE);
      chunks.push(chunk);
    }
  } catch (error) {
    throw isLate ? new Error(`The page did not finish loading within ${BODY_S} s.`) : error;
  } finally {
    clearTimeout(timer);
  }
  const decompress = DECOMPRESSORS.get(headers['content-encoding']?.toLowerCase() ?? '');
  if (!decompress || size === 0) return Buffer.concat(chunks);
  return decompress(Buffer.concat(chunks), { maxOutputLength: MAX_BYTES }).catch((error) => {
    throw new Error(error instanceof RangeError ? TOO_LARGE : "The page's compression is broken.");
  });
}
