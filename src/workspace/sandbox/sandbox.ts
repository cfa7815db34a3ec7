import type { Layout } from './layout.js';
import type { Sandbox, SandboxOptions } from './sandbox-interface.js';

export type { Network, Sandbox } from './sandbox-interface.js';

/** Creates this platform's sandbox, without starting it. `layOut` is called before every command. */
export async function createSandbox(
  layOut: () => Promise<Layout>,
  options: SandboxOptions,
): Promise<Sandbox> {
  return process.platform === 'darwin'
    ? new (await import('./macos/seatbelt-sandbox.js')).SeatbeltSandbox(layOut, options)
    : new (await import('./linux/bubblewrap-sandbox.js')).BubblewrapSandbox(layOut, options);
}
