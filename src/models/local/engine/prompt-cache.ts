// Reading a prompt is the slow part on a CPU, so only what is new in it gets read.
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { TokenPrompt } from './chat-template.js';
import type { Sequence } from './runtime.js';

/** Progress is reported, and an abort is noticed, after each batch of this many tokens. */
const BATCH_TOKENS = 256;

export class PromptCache {
  readonly #sequence: Sequence;
  /** Where the state after this process's first system prompt is saved, for the next process. */
  #file?: string;

  static async open(sequence: Sequence, file: string): Promise<PromptCache> {
    await sequence
      .loadStateFromFile(file, { acceptRisk: true })
      .catch(() => sequence.clearHistory());
    return new PromptCache(sequence, file);
  }

  private constructor(sequence: Sequence, file: string) {
    this.#sequence = sequence;
    this.#file = file;
  }

  /** Reads all but the last token, from which a reply starts. Returns how many were cached. */
  async read(
    prompt: TokenPrompt,
    signal: AbortSignal,
    onProgress: (done: number, total: number) => void,
  ): Promise<number> {
    const sequence = this.#sequence;
    const tokens = prompt.tokens.slice(0, -1);
    await sequence.adaptStateToTokens(tokens, false);
    const cached = sequence.nextTokenIndex;
    const total = tokens.length - cached;

    const readTo = async (end: number): Promise<void> => {
      for (let at = sequence.nextTokenIndex; at < end; at = sequence.nextTokenIndex) {
        signal.throwIfAborted();
        if (total > BATCH_TOKENS) onProgress(at - cached, total);
        await sequence.evaluateWithoutGeneratingNewTokens(
          tokens.slice(at, Math.min(at + BATCH_TOKENS, end)),
        );
      }
    };
    if (this.#file && prompt.preamble - cached > BATCH_TOKENS) {
      await readTo(prompt.preamble);
      // A full disk costs the next run some time, and this one nothing.
      await this.#save(this.#file).catch(() => {});
    }
    if (prompt.preamble > BATCH_TOKENS) this.#file = undefined;
    await readTo(tokens.length);
    await sequence.takeCheckpoint();
    return cached;
  }

  /** The file can take hundreds of megabytes, so older ones are deleted. */
  async #save(file: string): Promise<void> {
    const folder = dirname(file);
    await mkdir(folder, { recursive: true, mode: 0o700 });
    for (const name of await readdir(folder)) await rm(join(folder, name), { force: true });
    const unfinished = `${file}+${process.pid}`;
    try {
      await this.#sequence.saveStateToFile(unfinished);
      await rename(unfinished, file);
    } finally {
      await rm(unfinished, { force: true });
    }
  }
}
