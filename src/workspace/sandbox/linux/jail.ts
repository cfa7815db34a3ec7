import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { removeByForce } from '../../files/untrusted.js';
import type { Layout } from '../layout.js';
import type { Network } from '../sandbox.js';
import { SandboxUnavailable } from '../unavailable.js';
import { type SandboxProcess, startProcess } from './sandbox-process.js';

/** Where a jail sees its folder. It is the same in all, so that what one has installed works in the next. */
export const JAIL_ROOT = '/tmp/workspace';

export interface JailOptions extends Pick<Layout, 'readOnly' | 'hidden' | 'home'> {
  /** The one folder whose changes are real. Its `/tmp` is kept beside it. */
  folder: string;
  /** The module that runs in it, and speaks on its stdin and stdout. */
  program: string;
  network: Network;
}

/** A sandbox for a whole program of a stranger's, which sees nothing of this machine's users. */
export async function startJail(
  { folder, program, network, readOnly, hidden, home }: JailOptions,
  variables: NodeJS.ProcessEnv,
): Promise<SandboxProcess> {
  if (process.platform !== 'linux') {
    throw new SandboxUnavailable('only on Linux can it keep threads apart. Run the server there.');
  }
  const temporary = `${folder}.tmp`;
  await removeByForce(temporary);
  mkdirSync(temporary, { mode: 0o700 });
  const node = ['bin', 'include'].map((name) => join(process.execPath, '../..', name));
  const layout = { writable: [], readOnly: [...readOnly, ...node], hidden, temporary, home };
  const mounts = [{ kind: 'writable', at: JAIL_ROOT, from: folder } as const];
  const jail = await startProcess(layout, {
    env: process.env,
    network,
    program,
    variables,
    mounts,
  });
  const gone = jail.gone.finally(() => removeByForce(temporary).catch(() => {}));
  return { ...jail, gone, stop: () => jail.stop().then(() => gone) };
}
