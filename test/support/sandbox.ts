import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createSandbox } from '../../src/workspace/sandbox/sandbox.js';
import { makeFolder } from './folders.js';

export async function startSandbox({ env, network, ...given }) {
  const layout = { writable: [], readOnly: [], hidden: [], temporary: makeFolder(), ...given };
  const sandbox = await createSandbox(async () => layout, { env, network });
  await sandbox.start();
  return sandbox;
}

let problem: Promise<string | undefined> | undefined;

/** Skips the test, saying why, unless the sandbox works here. In CI that is a failure. Await it. */
export async function requireSandbox(context) {
  problem ??= startSandbox({ writable: [], env: process.env }).then(
    (sandbox) => sandbox.close(),
    (error) => error.message,
  );
  const reason = await problem;
  if (!reason) return;
  if (process.env.TENON_TEST_NO_SKIPS) throw new Error(reason);
  context.skip(reason);
}

let path: string | undefined;

/** A PATH with every program of this one, except bubblewrap. */
export function pathWithoutSandbox() {
  const needed = ['bwrap'];
  const without = (folder) => {
    if (!needed.some((name) => existsSync(join(folder, name)))) return folder;
    const copy = makeFolder();
    for (const name of readdirSync(folder)) {
      if (!needed.includes(name)) symlinkSync(join(folder, name), join(copy, name));
    }
    return copy;
  };
  path ??= process.env.PATH.split(delimiter).map(without).join(delimiter);
  return path;
}
