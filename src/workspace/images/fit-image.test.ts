// The shrinker runs from dist, so these tests need `npm run build`.
import { PhotonImage } from '@silvia-odwyer/photon-node';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { dimensionsOf, imagePart, noise, png } from '../../../test/support/images.js';
import { projectWith } from '../../../test/support/local-project.js';
import { exifOrientation } from './exif-orientation.js';
import { fitImage, fitImagePart } from './fit-image.js';
import { planTiles } from './tiles.js';

const decoded = ({ data }) => PhotonImage.new_from_byteslice(Buffer.from(data, 'base64'));

/** EXIF data with only an orientation, in either byte order. */
const exif = (orientation, order = 'MM') =>
  Buffer.from(
    order === 'MM'
      ? `4d4d002a0000000800010112000300000001000${orientation}000000000000`
      : `49492a0008000000010012010300010000000${orientation}00000000000000`,
    'hex',
  );

test('an image that fits keeps its bytes, and gets the media type of its content', async () => {
  const part = imagePart(noise(2000, 100));
  expect((await fitImagePart('It', part, 1e7))[0]).toBe(part);
  expect(await fitImagePart('It', { ...part, mediaType: 'image/jpeg' }, 1e7)).toEqual([part]);
});

test('a large image is scaled down, with a note of its original size', async () => {
  const { parts, ...size } = await fitImage('It', png(3000, 1500));
  expect(size).toEqual({ width: 3000, height: 1500 });
  expect(parts.map(dimensionsOf)).toEqual(['2000x1000']);
  expect(parts[0].note).toMatch(/original is 3000x1500.*2000x1000.*by 1\.500/);
});

test('an image that is too heavy is encoded again, and scaled down until it fits', async () => {
  const { parts } = await fitImage('It', noise(700, 700), 60_000);
  expect(parts.map(({ mediaType }) => mediaType)).toEqual(['image/jpeg']);
  expect(Buffer.byteLength(parts[0].data, 'base64')).toBeLessThanOrEqual(60_000);
});

test('a transparent image stays transparent, however heavy', async () => {
  const pixels = decoded(imagePart(noise(600, 600))).get_raw_pixels();
  pixels.fill(0, 0, 600 * 4 * 100);
  const file = Buffer.from(new PhotonImage(pixels, 600, 600).get_bytes());
  const { parts } = await fitImage('It', file, file.length / 2);
  expect(decoded(parts[0]).get_raw_pixels()[3]).toBe(0);
});

test('a screenshot of a whole page is cut into tiles, at full size', async () => {
  const { parts } = await fitImage('It', png(400, 5000));
  expect(parts.map(dimensionsOf)).toEqual(['400x1699', '400x1699', '400x1698']);
  expect(parts[2].note).toBe('This is tile 3 of 3, and starts at x=0, y=3302.');
});

// The stored corners are 0 and 80 above 160 and 240. The lists are what a viewer shows.
test.each([
  [2, [80, 0, 240, 160]],
  [3, [240, 160, 80, 0]],
  [4, [160, 240, 0, 80]],
  [5, [0, 160, 80, 240]],
  [6, [160, 0, 240, 80]],
  [7, [240, 80, 160, 0]],
  [8, [80, 240, 0, 160]],
])('a shrunk image is turned as its EXIF orientation %i says', async (orientation, corners) => {
  const pixels = Buffer.alloc(40 * 20).map((_, n) => (n % 40 < 20 ? 0 : 80) + (n < 400 ? 0 : 160));
  const chunks = [
    ['eXIf', exif(orientation)],
    ['juNk', Buffer.alloc(10_000)],
  ];
  const { parts, width, height } = await fitImage('It', png(40, 20, pixels, chunks), 5_000);
  expect(dimensionsOf(parts[0])).toBe(orientation > 4 ? '20x40' : '40x20');
  const shown = decoded(parts[0]).get_raw_pixels();
  const places = [0, width - 1, width * (height - 1), width * height - 1];
  expect(places.map((place) => shown[place * 4])).toEqual(corners);
});

test('the orientation is found in each format, and any damage to it gives a valid one', () => {
  const markers = fc.constantFrom('Exif\0\0', 'eXIf', 'EXIF\x1a\0\0\0');
  const orientations = fc.integer({ min: 1, max: 8 });
  const orders = fc.constantFrom('MM', 'II');
  const damage = fc.record({ at: fc.nat(40), byte: fc.nat(255), length: fc.nat(40) });
  const property = fc.property(markers, orientations, orders, damage, (mark, it, order, harm) => {
    const file = Buffer.concat([Buffer.from(`head${mark}`), exif(it, order)]);
    expect(exifOrientation(file)).toBe(it);
    file[harm.at] = harm.byte;
    expect([1, 2, 3, 4, 5, 6, 7, 8]).toContain(exifOrientation(file.subarray(0, harm.length)));
  });
  fc.assert(property, { numRuns: 500 });
});

test('the tiles of any image cover all of it, and each fits every provider', () => {
  const side = fc.oneof(fc.integer({ min: 1, max: 6000 }), fc.integer({ min: 1, max: 1e6 }));
  const property = fc.property(fc.record({ width: side, height: side }), (original) => {
    const { width, height, tiles } = planTiles(original);
    expect(width <= original.width && height <= original.height && tiles.length <= 8).toBe(true);
    let end = { x: 0, y: 0 };
    for (const tile of tiles) {
      expect(Math.max(tile.width, tile.height)).toBeLessThanOrEqual(2000);
      expect(tile.x <= end.x && tile.y <= end.y && tile.width * tile.height > 0).toBe(true);
      end = { x: tile.x + tile.width, y: tile.y + tile.height };
    }
    expect(end).toEqual({ x: width, y: height });
  });
  fc.assert(property, { numRuns: 1000 });
});

test('a decompression bomb is refused by its header, and a damaged image with the cause', async () => {
  const bomb = png(1, 1);
  for (const offset of [16, 20]) bomb.writeUInt32BE(50_000, offset);
  await expect(fitImage('It', bomb)).rejects.toThrow('50000x50000 image over the limit of 70');
  const damaged = noise(2100, 20).fill(7, 50, 5000);
  await expect(fitImage('It', damaged)).rejects.toThrow('It is a damaged or incomplete PNG');
});

test('read_file shows an image that is larger than any file it reads as text', async () => {
  const heavy = png(30, 20, undefined, [['juNk', Buffer.alloc(17_000_000)]]);
  const { content } = await projectWith({ 'a.png': heavy }).call('read_file', { path: 'a.png' });
  expect(content.slice(1).map(dimensionsOf)).toEqual(['30x20']);
});
