import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { TenonError } from '../core/errors.js';
import type { Settings } from './settings.js';
import { readUserText } from './text-file.js';

const MAX_BYTES = 100_000;

export function settingsFile(folder: string): string {
  return join(folder, 'config.yaml');
}

/** Reads the `config.yaml` in `folder`. A missing file gives empty settings. */
export async function readSettings(folder: string): Promise<Settings> {
  const file = settingsFile(folder);
  if (!existsSync(file)) {
    const misnamed = join(folder, 'config.yml');
    if (!existsSync(misnamed)) return {};
    throw new TenonError('usage', `${misnamed} would be ignored. Rename it to config.yaml.`);
  }
  const text = readUserText(file, MAX_BYTES);
  const { parseSettings } = await import('./parse-settings.js');
  return parseSettings(text, file);
}
