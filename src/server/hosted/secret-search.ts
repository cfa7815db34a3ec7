import type { Masker } from '../../core/masker.js';
import { runServerGit, type ServerRepository } from './server-git.js';

const MAX_BYTES = 100_000_000;
/** More than any form of a secret. */
const OVERLAP = 300_000;

/** `objects` are ids, one on each line. A value that the base has already, such as `postgres`, is no secret. */
export async function assertNoSecret(
  repository: ServerRepository,
  objects: string,
  base: string,
  masker: Masker,
): Promise<void> {
  if (masker.isEmpty) return;
  const options = { input: [Buffer.from(`${objects}\n`)], maxBytes: MAX_BYTES };
  const { stdout, truncated } = await runServerGit(
    repository.folder,
    ['cat-file', '--batch'],
    options,
  );
  if (truncated)
    throw new Error(`They are over ${MAX_BYTES / 1e6} MB, too much to search for secrets.`);
  for (const [form, name] of masker.find(stdout)) {
    const isKnown =
      !form.includes('\n') &&
      (await repository.exec(['grep', '-qF', '-f', '-', base], { input: form })).code === 0;
    if (!isKnown) throw new Error(`They hold the secret ${name}. Have the agent take it out.`);
  }
}

/** Passes the bytes on, and throws at a secret. */
export function* withoutSecret(chunks: Iterable<Buffer>, masker: Masker): Generator<Buffer> {
  let tail: Buffer = Buffer.alloc(0);
  for (const chunk of chunks) {
    if (!masker.isEmpty) tail = Buffer.concat([tail.subarray(-OVERLAP), chunk]);
    const [found] = masker.find(tail);
    if (found) throw new Error(`it has written the secret ${found[1]} to a file.`);
    yield chunk;
  }
}
