import { appendFileSync } from 'node:fs';
import type { Scratch } from './scratch.js';
import { visibleText } from './visible-text.js';

/** Characters kept from each end. It is more than is shown, since cleaning shrinks the text. */
const WINDOW = 64_000;
const MAX_SPILL_BYTES = 16_000_000;
/** What is left of a line at a cut would pass for a whole line. A long rest is worth keeping. */
const CUT_LAST_LINE = /\n[^\n]{0,200}$/;
const CUT_FIRST_LINE = /^[^\n]{0,200}\n(?=\s*\S)/;

/** What a command printed: both ends in memory and, when it is long, the start in a file. */
export class Output {
  /** Whether `show` has left something out. */
  isCut = false;
  #head = '';
  #tail = '';
  #length = 0;
  #spill?: { file: string; bytes: number; isComplete: boolean };

  constructor(
    private readonly scratch: Scratch,
    private readonly window = WINDOW,
    private readonly maxSpillBytes = MAX_SPILL_BYTES,
  ) {}

  add(text: string): void {
    if (this.#spill || this.#length + text.length > this.window) this.#save(text);
    this.#length += text.length;
    const room = this.window - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    if (this.#tail.length > 2 * this.window) this.#tail = this.#tail.slice(-this.window);
  }

  /** About `limit` characters for the model. More are from the end, where failures are summed up. */
  show(limit: number): string {
    const kept = this.#head + this.#tail;
    const whole = kept.length === this.#length ? visibleText(kept) : undefined;
    if (whole !== undefined && whole.length <= limit) return whole.trimEnd();

    this.isCut = true;
    if (!this.#spill) this.#save('');
    // Cleaning again drops the half of a surrogate pair that a cut may leave.
    const start = visibleText((whole ?? visibleText(this.#head)).slice(0, limit / 4));
    const end = visibleText((whole ?? visibleText(this.#tail)).slice((-3 * limit) / 4));
    const [head, tail] = [start.replace(CUT_LAST_LINE, ''), end.replace(CUT_FIRST_LINE, '')];
    const omitted = (whole?.length ?? this.#length) - head.length - tail.length;
    return `${head}\n[${omitted} characters omitted.${this.#whereToLook()}]\n${tail.trimEnd()}`;
  }

  #whereToLook(): string {
    if (!this.#spill?.bytes) return '';
    const { file, bytes, isComplete } = this.#spill;
    return ` ${isComplete ? 'The whole output is' : `Only the first ${bytes} bytes are`} in ${file}`;
  }

  /** The first call also saves what came before, which is still all in `head`. */
  #save(text: string): void {
    if (this.#spill?.isComplete === false) return;
    const bytes = Buffer.from(this.#spill ? text : this.#head + text);
    this.#spill ??= { file: '', bytes: 0, isComplete: true };
    const spill = this.#spill;
    const fitting = bytes.subarray(0, this.maxSpillBytes - spill.bytes);
    try {
      spill.file ||= this.scratch.nextFile();
      appendFileSync(spill.file, fitting);
      spill.bytes += fitting.length;
      spill.isComplete = fitting.length === bytes.length;
    } catch {
      // On a full disk the file stays incomplete, and the command goes on.
      spill.isComplete = false;
    }
  }
}
