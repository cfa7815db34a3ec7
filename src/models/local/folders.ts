// Where the runtime and the weights are kept, and whether they are all there.
import { createHash } from 'node:crypto';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { tenonHome } from '../../system/tenon-home.js';
import type { Choice, Environment, HubChoice } from './choice.js';

export const RUNTIME_VERSION = '3.21.1';

/** The folder exists only once the installation is complete. */
export function runtimeFolder(env: Environment): string {
  const name = `${RUNTIME_VERSION}-${process.platform}-${process.arch}`;
  return join(tenonHome(env), 'local', 'runtime', name);
}

/** It gets this name only once every file in it has passed its check. */
export function weightsFolder({ repo, quant = 'default' }: HubChoice, env: Environment): string {
  return join(tenonHome(env), 'local', 'models', repo, quant);
}

/** Holds the weights while they arrive. No quantisation has a `+` in its name. */
export function partialFolder(choice: HubChoice, env: Environment): string {
  return `${weightsFolder(choice, env)}+partial`;
}

export async function hasRuntime(env: Environment): Promise<boolean> {
  return (await sizeOf(join(runtimeFolder(env), 'node_modules/node-llama-cpp/package.json'))) > 0;
}

/** The file to load, if it is on disk. For a sharded model, that is the first shard. */
export async function findWeights(choice: Choice, env: Environment): Promise<string | undefined> {
  if (choice.kind === 'file') return (await sizeOf(choice.path)) > 0 ? choice.path : undefined;
  return (await filesIn(weightsFolder(choice, env))).find((path) => /\.gguf$/i.test(path));
}

/** The sorted paths in a folder. Empty if the folder does not exist. */
export async function filesIn(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch(() => []);
  return names.sort().map((name) => join(folder, name));
}

/** Zero for anything but a file. */
export async function sizeOf(path: string): Promise<number> {
  const stats = await stat(path).catch(() => undefined);
  return stats?.isFile() ? stats.size : 0;
}

/** The file for the model's saved state after the system prompt. It is valid only for these weights. */
export async function preambleFile(weights: string, env: Environment): Promise<string> {
  const { size, mtimeMs } = await stat(weights);
  const name = createHash('sha256').update(`${RUNTIME_VERSION} ${weights} ${size} ${mtimeMs}`);
  return join(tenonHome(env), 'local', 'cache', name.digest('hex').slice(0, 16));
}
