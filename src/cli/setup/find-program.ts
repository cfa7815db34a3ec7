import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export function findProgram(name: string, path = ''): string | undefined {
  return path
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}
