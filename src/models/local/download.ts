// Downloads a model's files into a staging folder, which is renamed once every hash has been checked.

import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, open, rename, rm, statfs } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sizeInWords } from '../../core/wording.js';
import { HttpError } from '../../system/http.js';
import type { Environment, HubChoice } from './choice.js';
import { withFolderLock } from './folder-lock.js';
import { filesIn, findWeights, partialFolder, sizeOf, weightsFolder } from './folders.js';
import type { HubFile } from './gguf-files.js';
import { getFile, type HubRequest } from './hub.js';
import type { Progress } from './progress.js';

/** The download fails after this many attempts in a row that bring no new bytes. */
const MAX_FAILED_ATTEMPTS = 4;
const RETRY_MS = 500;

interface Transfer extends HubFile, HubRequest {
  /** The file being written. It is named after its digest, so a newer version never resumes it. */
  partial: string;
}

type OnBytes = (done: number) => void;

/** Returns the path of the file to load. */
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

  return withFolderLock(folder, choice.title, progress, async () => {
    const known = await findWeights(choice, env);
    if (known) return known;
    await prepareStaging(staging, transfers);
    await forEachWithProgress(
      transfers,
      `Downloading ${choice.title}`,
      progress,
      downloadWithRetries,
    );
    await forEachWithProgress(transfers, `Checking ${choice.title}`, progress, verify);
    for (const { partial, path } of transfers) await rename(partial, join(staging, basename(path)));
    await rm(folder, { recursive: true, force: true });
    await rename(staging, folder);
    return join(folder, basename(files[0]?.path ?? ''));
  });
}

/** Deletes partial files of an older version of the model, and checks for enough disk space. */
async function prepareStaging(staging: string, transfers: Transfer[]): Promise<void> {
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

async function forEachWithProgress(
  transfers: Transfer[],
  label: string,
  { report }: Progress,
  work: (transfer: Transfer, onBytes: OnBytes) => Promise<void>,
): Promise<void> {
  const total = totalOf(transfers);
  const text = `${label} (${sizeInWords(total)})`;
  for (const [index, transfer] of transfers.entries()) {
    const before = totalOf(transfers.slice(0, index));
    await work(transfer, (done) => report(text, { done: before + done, total }));
  }
}

function totalOf(files: readonly HubFile[]): number {
  return files.reduce((sum, { size }) => sum + size, 0);
}

async function downloadWithRetries(transfer: Transfer, onBytes: OnBytes): Promise<void> {
  const { partial, size, signal } = transfer;
  let [furthest, failures] = [await sizeOf(partial), 0];
  onBytes(furthest);
  while (furthest < size) {
    const problem = await downloadRest(transfer, onBytes).then(
      () => 'the download ended early',
      (error: unknown) => (error instanceof HttpError ? error.message : Promise.reject(error)),
    );
    const reached = await sizeOf(partial);
    failures = reached > furthest ? 0 : failures + 1;
    furthest = Math.max(furthest, reached);
    if (failures === MAX_FAILED_ATTEMPTS)
      throw new Error(`${problem}. Run again to resume the download.`);
    if (failures > 0) await sleep(RETRY_MS * 2 ** (failures - 1), undefined, { signal });
  }
}

async function downloadRest(transfer: Transfer, onBytes: OnBytes): Promise<void> {
  const { path, partial, size } = transfer;
  const offset = await sizeOf(partial);
  // Opened first, since Node drops what is still unread when a connection is cut.
  const file = await open(partial, 'a');
  try {
    const response = await getFile(transfer, path, offset);
    // A server that ignores ranges starts from the beginning.
    let done = response.status === 206 ? offset : 0;
    for await (const chunk of response.body) {
      if (done === 0) await file.truncate();
      done += chunk.length;
      if (done > size) {
        await rm(partial);
        throw new Error(`the hub sent more of ${path} than it had listed.`);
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
