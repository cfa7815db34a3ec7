import { mkdirSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../core/errors.js';
import { ownFolder } from '../../system/own-package.js';
import { isPresent } from '../../workspace/files/folders.js';
import { findProgram } from '../../workspace/trusted-path.js';
import { confirm, printStatus } from '../prompts.js';

/** Offers to link this copy of Tenon into `~/.local/bin`. Never edits a shell profile. */
export async function offerPathLink(): Promise<void> {
  if (findProgram('tenon', process.env.PATH)) return;
  const folder = join(homedir(), '.local', 'bin');
  const link = join(folder, 'tenon');
  if (!isPresent(link)) {
    if (!(await confirm('Put `tenon` on your PATH, as a link in ~/.local/bin?', true))) return;
    try {
      mkdirSync(folder, { recursive: true });
      symlinkSync(join(ownFolder(), 'dist', 'cli.cjs'), link);
    } catch (error) {
      return printStatus('warn', `The link could not be made: ${messageOf(error)}`);
    }
  }
  if (findProgram('tenon', process.env.PATH))
    return printStatus('success', '`tenon` now works in any folder.');
  const line = 'export PATH="$HOME/.local/bin:$PATH"';
  printStatus(
    'warn',
    `~/.local/bin is not on your PATH. Add this to your shell's profile:\n${line}`,
  );
}
