import { join } from 'node:path';
import { distFolder } from '../../system/dist-folder.js';

/** The built `shrinker-main.ts`. Its folder holds all that it needs. */
export function shrinkerPath(): string {
  return join(distFolder(), 'image-shrinker', 'main.cjs');
}
