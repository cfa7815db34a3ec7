import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cleanUpAtExit } from '../../system/process-watchdog.js';
import { removeByForce } from '../files/untrusted.js';

/** Runs `use` with a private folder that holds `files` and an empty `work` and `tmp`, then removes it. */
export async function withSnippetFolder<T>(
  files: Record<string, string>,
  use: (folder: string, work: string) => Promise<T>,
): Promise<T> {
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), 'tenon-code-')));
  const unwatch = cleanUpAtExit(folder);
  try {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
    for (const name of ['work', 'tmp']) mkdirSync(join(folder, name));
    return await use(folder, join(folder, 'work'));
  } finally {
    // If removal fails, the watchdog tries again at exit. The result is returned either way.
    await removeByForce(folder).then(unwatch, () => {});
  }
}
