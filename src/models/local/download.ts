// Fetches weights into a folder of their own, which takes its final name when all have been checked.

import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, open, rename, rm, statfs } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sizeInWords } from '../../core/wording.js';
import { HttpError } from '../../system/http.js';
import type { Environment, HubChoice } from './choice.js';
import { filesIn, findWeights, partialFolder, sizeOf, weightsFolder } from './folders.js';
import { getFromHub, hubUrl } from './hub.js';
import type { HubFile } from './hub-files.js';
import { oneAtATime } from './one-at-a-time.js';
import type { Progress } from './progress.js';

/** Tries in a row that get no further than an earlier one did. */
const MOST_FRUITLESS = 4;
const RETRY_MS = 500;

/** One file on its way to `partial`, which is named by its digest so that no other is resumed. */
interface Transfer extends HubFile {
  choice: HubChoice;
  env: Environment;
  signal: AbortSignal;
  partial: string;
}

type OnBytes = (done: number) => void;

/** Gives the file to load. */
export function downloadWeights(
  choice: HubChoice,
  files: readonly HubFile[],
  env: Environment,
  progress: Progress,
): Promise<string> {
  const [folder, staging] = [weightsFolder(choice, env), partialFolder(choice, env)];
  const { signal } = progress;
  const transfers = files.map((file) => ({
    ...file,
    choice,
    env,
    signal,
    partial: join(staging, file.sha256),
  }));

  return oneAtATime(folder, choice.title, progress, async () => {
    const known = await findWeights(choice, env);
    if (known) return known;
    await makeRoom(staging, transfers);
    await forEach(transfers, `Downloading ${choice.title}`, progress, receiveAll);
    await forEach(transfers, `Checking ${choice.title}`, progress, verify);
    for (const { partial, path } of transfers) await rename(partial, join(staging, basename(path)));
    await rm(folder, { recursive: true, force: true });
    await rename(staging, folder);
    return join(folder, basename(files[0]?.path ?? ''));
  });
}

/** Clears away what an older version of the model left, and checks that the rest will fit. */
async function makeRoom(staging: string, transfers: Transfer[]): Promise<void> {
  await mkdir(staging, { recursive: true });
  let needed = totalOf(transfers);
  for (const path of await filesIn(staging)) {
    const size = await sizeOf(path);
    if (transfers.some((it) => it.partial === path && it.size >= size)) needed -= size;
    else await rm(path, { recursive: true });
  }
  const { bavail, bsize } = await statfs(staging);
  if (bavail * bsize >= needed) return;
  const problem = `it needs ${sizeInWords(needed)} of disk, and ${sizeInWords(bavail * bsize)} is free`;
  throw new Error(`${problem}. Make room, or set TENON_HOME to a folder on another disk.`);
}

async function forEach(
  transfers: Transfer[],
  doing: string,
  { report }: Progress,
  work: (transfer: Transfer, onBytes: OnBytes) => Promise<void>,
): Promise<void> {
  const total = totalOf(transfers);
  const text = `${doing} (${sizeInWords(total)})`;
  for (const [index, transfer] of transfers.entries()) {
    const before = totalOf(transfers.slice(0, index));
    await work(transfer, (done) => report(text, { done: before + done, total }));
  }
}

function totalOf(files: readonly HubFile[]): number {
  return files.reduce((sum, { size }) => sum + size, 0);
}

async function receiveAll(transfer: Transfer, onBytes: OnBytes): Promise<void> {
  const { partial, size, signal } = transfer;
  let [furthest, fruitless] = [await sizeOf(partial), 0];
  onBytes(furthest);
  while (furthest < size) {
    const problem = await receive(transfer, onBytes).then(
      () => 'the download ended early',
      (error: unknown) => (error instanceof HttpError ? error.message : Promise.reject(error)),
    );
    const reached = await sizeOf(partial);
    fruitless = reached > furthest ? 0 : fruitless + 1;
    furthest = Math.max(furthest, reached);
    if (fruitless === MOST_FRUITLESS)
      throw new Error(`${problem}. Run again to resume the download.`);
    if (fruitless > 0) await sleep(RETRY_MS * 2 ** (fruitless - 1), undefined, { signal });
  }
}

async function receive(transfer: Transfer, onBytes: OnBytes): Promise<void> {
  const { choice, env, signal, path, partial, size } = transfer;
  const had = await sizeOf(partial);
  const name = path.split('/').map(encodeURIComponent).join('/');
  const url = hubUrl(env, `${choice.repo}/resolve/${choice.revision}/${name}`);
  const headers = had > 0 ? { range: `bytes=${had}-` } : undefined;
  // Opened first, since Node drops what is still unread when a connection is cut.
  const file = await open(partial, 'a');
  try {
    const response = await getFromHub(url, { choice, env, signal, headers });
    // A server that knows no ranges starts from the beginning.
    let done = response.status === 206 ? had : 0;
    for await (const chunk of response.body) {
      if (done === 0) await file.truncate();
      done += chunk.length;
      if (done > size) {
        await rm(partial);
        throw new Error(`${url.host} sent more of ${path} than it had listed.`);
      }
      await file.appendFile(chunk);
      onBytes(done);
    }
    await file.sync();
  } finally {
    await file.close();
  }
}

async function verify(
  { partial, path, sha256, signal }: Transfer,
  onBytes: OnBytes,
): Promise<void> {
  const hash = createHash('sha256');
  const stream = createReadStream(partial, { signal, highWaterMark: 1 << 20 });
  for await (const chunk of stream) {
    hash.update(chunk);
    onBytes(stream.bytesRead);
  }
  if (hash.digest('hex') === sha256) return;
  await rm(partial);
  throw new Error(`${path} arrived damaged (wrong SHA-256), and was deleted. Run again.`);
}
