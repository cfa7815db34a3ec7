import { MAX_IMAGE_SIDE } from '../../core/images.js';

/** An image is tiled only if it is this many times as long as it is broad, like a whole web page. */
const LONG_RATIO = 2.5;
/** A screenshot that is scaled to less than this across has text that is hard to read. */
const LEGIBLE_BREADTH = 1280;
const MAX_TILES = 8;
/** Neighbouring tiles share this many pixels, so that each line of text is whole in one of them. */
const OVERLAP = 48;

export type Size = { width: number; height: number };
export type Tile = Size & { x: number; y: number };

/** The size to scale an image to, and the tiles to cut it into then. Most images are one tile. */
export function planTiles(original: Size): Size & { tiles: Tile[] } {
  const length = Math.max(original.width, original.height);
  const breadth = Math.min(original.width, original.height);
  const step = MAX_IMAGE_SIDE - OVERLAP;
  const wholeScale = MAX_IMAGE_SIDE / length;
  const tiledScale = Math.min(LEGIBLE_BREADTH / breadth, (MAX_TILES * step + OVERLAP) / length);
  const isLong = length > breadth * LONG_RATIO;
  const scale = Math.min(1, isLong ? Math.max(tiledScale, wholeScale) : wholeScale);

  const scaled = (pixels: number): number => Math.max(1, Math.round(pixels * scale));
  const [width, height] = [scaled(original.width), scaled(original.height)];
  const count = Math.max(1, Math.ceil((scaled(length) - OVERLAP) / step));
  const stride = Math.ceil((scaled(length) - OVERLAP) / count);
  const tiles = Array.from({ length: count }, (_, index) => {
    const start = index * stride;
    const extent = Math.min(stride + OVERLAP, scaled(length) - start);
    return height > width
      ? { x: 0, y: start, width, height: extent }
      : { x: start, y: 0, width: extent, height };
  });
  return { width, height, tiles };
}
