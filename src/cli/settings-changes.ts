import { statSync } from 'node:fs';
import { settingsFile } from '../settings/settings-file.js';

/**
 * Settings are read once, so a file that breaks during a run cannot drop a deny rule. The function
 * that this returns gives a warning for each file that has changed since it was last called.
 */
export function watchSettings(folders: readonly string[]): () => string[] {
  const stamps = new Map(folders.map(settingsFile).map((file) => [file, stampOf(file)]));
  return () =>
    [...stamps].flatMap(([file, known]) => {
      stamps.set(file, stampOf(file));
      if (stamps.get(file) === known) return [];
      return `${file} has changed. Tenon keeps the settings that it started with.`;
    });
}

function stampOf(file: string): string | undefined {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats && `${stats.size} ${stats.mtimeMs}`;
  } catch {
    return undefined;
  }
}
