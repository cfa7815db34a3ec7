import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, TenonError } from '../core/errors.js';
import type { Settings } from './settings.js';

const MAX_BYTES = 100_000;

export function settingsFile(folder: string): string {
  return join(folder, 'config.yaml');
}

/** The settings in a folder's `config.yaml`. Without that file there are none. */
export async function readSettings(folder: string): Promise<Settings> {
  const file = settingsFile(folder);
  if (!existsSync(file)) {
    const misnamed = join(folder, 'config.yml');
    if (!existsSync(misnamed)) return {};
    throw new TenonError('usage', `${misnamed} would be ignored. Rename it to config.yaml.`);
  }
  const text = readText(file);
  const { parseSettings } = await import('./parse-settings.js');
  return parseSettings(text, file);
}

function readText(file: string): string {
  try {
    const stats = statSync(file);
    if (!stats.isFile()) throw new Error('it is not a file');
    if (stats.size > MAX_BYTES) throw new Error(`it is over ${MAX_BYTES / 1000} KB`);
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    const why = error instanceof TypeError ? 'it is not UTF-8. Save it as UTF-8' : messageOf(error);
    throw new TenonError('usage', `${file} cannot be read: ${why}.`);
  }
}
