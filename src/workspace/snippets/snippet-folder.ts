import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runProgram } from '../../system/process-run.js';
import { cleanUpAtExit } from '../../system/process-watchdog.js';

/** Runs `use` with a private folder that holds `files` and an empty `work`, then removes it. */
export async function withSnippetFolder<T>(
  files: Record<string, string>,
  use: (folder: string, work: string) => Promise<T>,
): Promise<T> {
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), 'tenon-code-')));
  const unwatch = cleanUpAtExit(folder);
  try {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
    mkdirSync(join(folder, 'work'));
    return await use(folder, join(folder, 'work'));
  } finally {
    // What still resists is left to the watchdog, and does not cost the result.
    await rm(folder, { recursive: true, force: true })
      .catch(() => removeByForce(folder))
      .then(unwatch, () => {});
  }
}

/** For folders that a snippet made read-only, or nested too deeply for Node. */
async function removeByForce(folder: string): Promise<void> {
  const args = ['-c', 'chmod -R u+rwx "$1"; rm -rf "$1"', 'sh', folder];
  const env = { PATH: '/usr/bin:/bin' };
  const options = { cwd: '/', env, timeoutMs: 30_000, maxBytes: 1_000 };
  const { code, stderr } = await runProgram('/bin/sh', args, options);
  if (code !== 0) throw new Error(stderr);
}
