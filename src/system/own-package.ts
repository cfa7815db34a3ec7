import { createRequire } from 'node:module';
import { dirname } from 'node:path';

// Resolved by the package's name, since this code runs from a bundle's chunks and from source.
const MANIFEST = 'tenon/package.json';

/** Where this copy of Tenon is installed. */
export function ownFolder(): string {
  return dirname(createRequire(import.meta.url).resolve(MANIFEST));
}

export function ownVersion(): string {
  return createRequire(import.meta.url)(MANIFEST).version;
}
