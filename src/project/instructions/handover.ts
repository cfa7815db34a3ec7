import { relative } from 'node:path';
import type { Instruction } from '../../core/project.js';
import type { Memo } from '../../core/tool-result.js';
import { formatSize } from '../../workspace/files/read.js';
import { isInside } from '../../workspace/paths.js';
import type { InstructionFile } from './instruction-file.js';

const MAX_TOTAL_BYTES = 256 * 1024;
const MAX_WARNINGS = 20;

export interface Batch {
  instructions: Instruction[];
  warnings: string[];
  memo: Memo;
}

/** Collects a run's instructions for the model, so that each goes once, within one budget. */
export class Handover {
  readonly #root: string;
  /** By text, which finds links to one file and copies of it alike. */
  readonly #given = new Map<string, Instruction>();
  readonly #paths = new Set<string>();
  #room = MAX_TOTAL_BYTES;
  #batch: Batch = { instructions: [], warnings: [], memo: {} };

  constructor(root: string) {
    this.#root = root;
  }

  add(source: string, { text: raw, flaw }: InstructionFile, appliesTo?: string): void {
    const [path, text] = [this.#nameOf(source), raw.trim()];
    if (text === '' || this.#paths.has(path)) return;
    this.#paths.add(path);
    const twin = this.#given.get(text);
    if (twin && covers(twin.appliesTo, appliesTo)) return;

    // A copy that is about other files than its twin still has to say so.
    const instruction: Instruction = { path, text: twin ? `The same as ${twin.path}.` : text };
    if (appliesTo !== undefined) instruction.appliesTo = appliesTo;
    const size = Buffer.byteLength(instruction.text);
    if (size > this.#room) {
      this.skip(source, `would take all instructions over ${formatSize(MAX_TOTAL_BYTES)}`);
      return;
    }
    this.#room -= size;
    if (!twin) this.#given.set(text, instruction);
    if (flaw) this.#warn(`${path} ${flaw}.`);
    this.#batch.instructions.push(instruction);
  }

  skip(source: string, problem: string): void {
    this.#warn(`Skipped the instructions in ${this.#nameOf(source)}: it ${problem}.`);
  }

  remember(key: string): void {
    this.#batch.memo[key] = 'given';
  }

  /** What has been collected since the last time. */
  take(): Batch {
    const batch = this.#batch;
    this.#batch = { instructions: [], warnings: [], memo: {} };
    return batch;
  }

  #nameOf(path: string): string {
    return isInside(this.#root, path) ? relative(this.#root, path) : path;
  }

  #warn(warning: string): void {
    const { warnings } = this.#batch;
    if (warnings.length < MAX_WARNINGS && !warnings.includes(warning)) warnings.push(warning);
  }
}

function covers(scope: string | undefined, other: string | undefined): boolean {
  if (scope === undefined || scope === other) return true;
  return scope.endsWith('/') && other?.startsWith(scope) === true && !other.includes(',');
}
