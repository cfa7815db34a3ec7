import { createHash } from 'node:crypto';
import { crc32, deflateSync } from 'node:zlib';
import { imageDimensionsFromData } from 'image-dimensions';

/** A valid grey PNG. `pixels` has a byte for each, row by row, and is black by default. */
export function png(width, height, pixels = Buffer.alloc(width * height), chunks = []) {
  const rows = Buffer.alloc((width + 1) * height);
  for (let y = 0; y < height; y++)
    pixels.copy(rows, y * (width + 1) + 1, y * width, (y + 1) * width);
  const header = Buffer.concat([uint32(width), uint32(height), Buffer.of(8, 0, 0, 0, 0)]);
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', header),
    ...chunks.map(([type, data]) => chunk(type, data)),
    chunk('IDAT', deflateSync(rows, { level: 1 })),
    chunk('IEND', Buffer.of()),
  ]);
}

/** A PNG that does not compress: it has about as many bytes as pixels. */
export function noise(width, height, seed = 0) {
  const hash = createHash('shake128', { outputLength: width * height });
  return png(width, height, hash.update(String(seed)).digest());
}

export function imagePart(bytes) {
  return { type: 'image', mediaType: 'image/png', data: bytes.toString('base64') } as const;
}

/** Such as `2000x1000`. */
export function dimensionsOf({ data }) {
  const { width, height } = imageDimensionsFromData(Buffer.from(data, 'base64'));
  return `${width}x${height}`;
}

function chunk(type, data) {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([uint32(data.length), body, uint32(crc32(body))]);
}

function uint32(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
