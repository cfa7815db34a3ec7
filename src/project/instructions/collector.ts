import { relative } from 'node:path';
import type { Instruction } from '../../core/project.js';
import type { ToolState } from '../../core/tool-result.js';
import { formatSize } from '../../workspace/files/read.js';
import { isInside } from '../../workspace/paths.js';
import type { InstructionFile } from './instruction-file.js';

const MAX_TOTAL_BYTES = 256 * 1024;
const MAX_WARNINGS = 20;

export interface InstructionBatch {
  instructions: Instruction[];
  warnings: string[];
  memo: ToolState;
}

/** Collects a run's instructions for the model, without duplicates and within a size limit. */
export class InstructionCollector {
  readonly #root: string;
  /** Keyed by text, which detects both links to a file and copies of it. */
  readonly #byText = new Map<string, Instruction>();
  readonly #paths = new Set<string>();
  #bytesLeft = MAX_TOTAL_BYTES;
  #batch: InstructionBatch = { instructions: [], warnings: [], memo: {} };

  constructor(root: string) {
    this.#root = root;
  }

  add(source: string, { text: raw, warning }: InstructionFile, appliesTo?: string): void {
    const [path, text] = [this.#nameOf(source), raw.trim()];
    if (text === '' || this.#paths.has(path)) return;
    this.#paths.add(path);
    const original = this.#byText.get(text);
    if (original && covers(original.appliesTo, appliesTo)) return;

    // A duplicate that applies to other paths is still listed, with a reference instead of its
    // text.
    const instruction: Instruction = {
      path,
      text: original ? `The same as ${original.path}.` : text,
    };
    if (appliesTo !== undefined) instruction.appliesTo = appliesTo;
    const size = Buffer.byteLength(instruction.text);
    if (size > this.#bytesLeft) {
      this.skip(source, `would take all instructions over ${formatSize(MAX_TOTAL_BYTES)}`);
      return;
    }
    this.#bytesLeft -= size;
    if (!original) this.#byText.set(text, instruction);
    if (warning) this.#warn(`${path} ${warning}.`);
    this.#batch.instructions.push(instruction);
  }

  skip(source: string, problem: string): void {
    this.#warn(`Skipped the instructions in ${this.#nameOf(source)}: it ${problem}.`);
  }

  remember(key: string): void {
    this.#batch.memo[key] = 'given';
  }

  /** Returns what was collected since the last call. */
  take(): InstructionBatch {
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

function covers(appliesTo: string | undefined, other: string | undefined): boolean {
  if (appliesTo === undefined || appliesTo === other) return true;
  return appliesTo.endsWith('/') && other?.startsWith(appliesTo) === true && !other.includes(',');
}
