import { type Environment, type HubChoice, parseChoice } from './choice.js';
import { filesIn, findWeights, hasRuntime, partialFolder, sizeOf } from './folders.js';

/** Roughly what npm fetches for the runtime. */
export const RUNTIME_DOWNLOAD_BYTES = 50_000_000;

export interface LocalModelStatus {
  title: string;
  /** Whether it can run with no network. */
  isReady: boolean;
  /** About how much is still to fetch. Absent when ready, and when only the hub could tell. */
  downloadBytes?: number;
}

/** Reads only the disk. Throws a usage error unless `name` is `local` or `local/…`. */
export async function localModelStatus(name: string, env: Environment): Promise<LocalModelStatus> {
  const choice = parseChoice(name, env);
  const { title } = choice;
  const [isInstalled, weights] = await Promise.all([hasRuntime(env), findWeights(choice, env)]);
  if (isInstalled && weights) return { title, isReady: true };

  const runtimeBytes = isInstalled ? 0 : RUNTIME_DOWNLOAD_BYTES;
  if (weights) return { title, isReady: false, downloadBytes: runtimeBytes };
  if (choice.kind === 'file' || choice.bytes === undefined) return { title, isReady: false };
  const weightsBytes = Math.max(0, choice.bytes - (await bytesReceived(choice, env)));
  return { title, isReady: false, downloadBytes: runtimeBytes + weightsBytes };
}

async function bytesReceived(choice: HubChoice, env: Environment): Promise<number> {
  const sizes = await Promise.all((await filesIn(partialFolder(choice, env))).map(sizeOf));
  return sizes.reduce((sum, size) => sum + size, 0);
}
