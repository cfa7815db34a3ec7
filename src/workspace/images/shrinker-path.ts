import { join } from 'node:path';
import { ownFolder } from '../../system/own-package.js';

/** The built `shrinker-main.ts`. Its folder holds all that it needs. */
export function shrinkerPath(): string {
  return join(ownFolder(), 'dist', 'image-shrinker', 'main.cjs');
}
