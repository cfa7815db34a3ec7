import { join } from 'node:path';
import { ownFolder } from './own-package.js';

/** Where the programs are that Tenon starts as processes of their own. */
export function distFolder(): string {
  return join(ownFolder(), 'dist');
}
