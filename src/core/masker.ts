import { isObject } from './json.js';
import {
  afterName,
  type Condensed,
  condense,
  type Form,
  formsOf,
  isTiny,
  MIN_ALONE,
  MIN_FRAGMENT,
  type Secret,
} from './secret-forms.js';
import { TOOL_KINDS } from './tool-display.js';

/** The index holds `GRAM` characters at every `STRIDE`th place, so each fragment has an entry. */
const GRAM = MIN_ALONE;
const STRIDE = MIN_FRAGMENT - GRAM + 1;
/** How much of what it has written a stream remembers, and the most that it holds back. */
const CONTEXT = 256;
const MAX_HELD = 256 * 1024;

/** Padding such as `0000000000000000` is in many keys and in much else, and gives nothing away. */
const PADDING = /^(.)\1{15,}$/;
/** What may come before a whole word. An escape, a colour code or `mysql -p` ends in a letter. */
const WORD_START = /(^|\W|\\[nrt]|%[\dA-F]{2}|\[[\d;]*m|\s-p)$/;

/** A row of `xxd`, `hexdump -C` or `od`. Odd groups hold the bytes, and even ones their text. */
const DUMP_ROW =
  /^(?:[\da-f]{8}: (.{39}) {2}(.{1,16})|[\da-f]{8} {2}(.{48}) {2}\|(.{1,16})\||[0-7]{7} (.+))$/dgm;

type Span = { name: string; start: number; end: number };

/** Replaces secrets, as they are and as programs commonly encode them, by `[secret NAME]`. */
export class Masker {
  /** The names of the secrets that it masks. */
  readonly names: ReadonlySet<string>;
  readonly #forms: Form[];
  readonly #index = new Map<number, [form: Form, offset: number][]>();
  /** A bit for each hash in the index. Most text is ruled out here, without a lookup. */
  readonly #filter: Uint8Array;
  readonly #tiny: [name: string, pattern: RegExp][];
  /** Every form in one string, to tell whether a text ends in the middle of one. */
  readonly #joined: string;

  constructor(given: readonly Secret[] = []) {
    const secrets = given
      .map(([name, value]): Secret => [name, value.replace(/-----[A-Z\d ]+-----/g, '').trim()])
      .filter(([, value]) => value !== '');
    const tiny = secrets.filter(([, value]) => isTiny(value));
    this.names = new Set(secrets.map(([name]) => name));
    this.#tiny = tiny.map(([name, value]) => [name, afterName(name, value)]);
    this.#forms = secrets.flatMap(formsOf);
    this.#joined = [
      ...this.#forms.map(({ dense }) => dense),
      ...tiny.map(([, value]) => condense(value).dense),
    ].join('\0');
    this.#filter = new Uint8Array(this.isEmpty ? 0 : 2 ** 17);
    for (const form of this.#forms) {
      for (let offset = 0; offset + GRAM <= form.dense.length; offset += STRIDE) {
        if (offset > 0 && PADDING.test(form.dense.slice(offset, offset + MIN_FRAGMENT))) continue;
        let hash = 0;
        for (let n = 0; n < GRAM; n++) hash = roll(hash, form.dense.charCodeAt(offset + n));
        const entries = this.#index.get(hash) ?? [];
        entries.push([form, offset]);
        this.#index.set(hash, entries);
        const slot = slotOf(hash);
        this.#filter[slot >> 3] = (this.#filter[slot >> 3] ?? 0) | (1 << (slot & 7));
      }
    }
  }

  get isEmpty(): boolean {
    return this.names.size === 0;
  }

  /** The whole forms that a buffer or a string holds, longest first. */
  find(bytes: { includes(form: string): boolean }): [form: string, name: string][] {
    return this.#forms
      .filter(({ text }) => bytes.includes(text))
      .sort((a, b) => b.text.length - a.text.length)
      .map(({ text, name }) => [text, name]);
  }

  text(text: string): string {
    if (this.isEmpty) return text;
    return render(text, this.#spans(text, condense(text)), 0, text.length);
  }

  /** Every string in a JSON value, except tags such as `type`, an image's data and the hashes in a result's `memo`. */
  value<T>(value: T): T {
    if (this.isEmpty || value === undefined) return value;
    const mask = (text: string) => this.text(text);
    const memos = new Set<unknown>();
    function replace(this: unknown, key: string, it: unknown): unknown {
      if (isObject(this)) {
        if (key === 'memo' && Array.isArray(this.content)) memos.add(it);
        if (key === 'type' || key === 'outcome') return it;
        if (key === 'kind' && TOOL_KINDS.some((kind) => kind === it)) return it;
        if (memos.has(this) || (key === 'data' && this.type === 'image')) return it;
      }
      return typeof it === 'string' ? mask(it) : it;
    }
    return JSON.parse(JSON.stringify(value, replace));
  }

  /**
   * For text that comes in pieces: whatever could be part of a secret waits for the next piece.
   * Give `latest` if more secrets may become known on the way.
   */
  stream(
    write: (text: string) => void,
    latest: () => Masker = () => this,
  ): { push(text: string): void; end(): void } {
    let [written, held] = ['', ''];
    const release = (isLast: boolean): void => {
      const [masker, text, from] = [latest(), written + held, written.length];
      let [to, spans]: [number, Span[]] = [text.length, []];
      if (!masker.isEmpty) {
        const condensed = condense(text);
        spans = masker.#spans(text, condensed);
        if (!isLast && held.length < MAX_HELD) to = masker.#undecidedFrom(condensed) ?? to;
        to = spans.find(({ start, end }) => start < to && to < end)?.start ?? to;
      }
      if (to <= from) return;
      [written, held] = [text.slice(Math.max(0, to - CONTEXT), to), text.slice(to)];
      write(render(text, spans, from, to));
    };
    return {
      push(text) {
        held += text;
        release(false);
      },
      end: () => release(true),
    };
  }

  /** Where the secrets are, in order. Those that overlap become one span. */
  #spans(text: string, condensed: Condensed): Span[] {
    const spans = [
      ...this.#matches(condensed, (span, word) => isWholeWord(text, span, word)),
      ...dumpColumns(text).flatMap((column) => this.#matches(condense(column), () => true)),
    ];
    for (const [name, pattern] of this.#tiny) {
      for (const { index, 0: all, 1: before = '' } of text.matchAll(pattern))
        spans.push({ name, start: index + before.length, end: index + all.length });
    }
    return merged(spans);
  }

  /** Whole forms and fragments. A short value must also pass `isAlone`. */
  #matches({ dense, places }: Condensed, isAlone: (span: Span, word: string) => boolean): Span[] {
    const spans: Span[] = [];
    // For each form, how far each alignment with the text has been compared already.
    const compared = new Map<Form, Map<number, number>>();
    const filter = this.#filter;
    for (let last = 0, hash = 0; last < dense.length; last++) {
      hash = roll(hash, dense.charCodeAt(last));
      const slot = slotOf(hash);
      if (((filter[slot >> 3] ?? 0) & (1 << (slot & 7))) === 0) continue;
      const at = last + 1 - GRAM;
      for (const [form, offset] of this.#index.get(hash) ?? []) {
        const shift = at - offset;
        if (at < (compared.get(form)?.get(shift) ?? 0)) continue;
        const [from, to] = commonRun(dense, form.dense, at, shift);
        if (to - from < GRAM) continue;
        compared.set(form, (compared.get(form) ?? new Map()).set(shift, to));
        if (to - from < form.dense.length && !isFragment(dense.slice(from, to))) continue;
        const span = { name: form.name, start: places[from] ?? 0, end: (places[to - 1] ?? 0) + 1 };
        if (!form.isWord || isAlone(span, form.text)) spans.push(span);
      }
    }
    return spans;
  }

  /** Where the end of a text starts to read like part of a secret, if it does. */
  #undecidedFrom({ dense, places }: Condensed): number | undefined {
    let from = dense.length;
    while (from > 0 && !isFragment(dense.slice(from))) {
      if (!this.#joined.includes(dense.slice(from - 1))) break;
      from--;
    }
    return from < dense.length ? places[from] : undefined;
  }
}

/** Each column of the hex dumps in a text, with all else blanked so that positions still hold. */
function dumpColumns(text: string): string[] {
  const columns: string[] = [];
  for (const { indices = [] } of text.matchAll(DUMP_ROW)) {
    for (const [group, range] of indices.entries()) {
      if (group === 0 || !range) continue;
      columns[group % 2] = (columns[group % 2] ?? '').padEnd(range[0]) + text.slice(...range);
    }
  }
  return columns;
}

/** A hash of the last `GRAM` characters: each step shifts an older one out of its 30 bits. */
function roll(hash: number, code: number): number {
  return ((hash << 5) ^ (code & 31)) & 0x3fffffff;
}

function slotOf(hash: number): number {
  return Math.imul(hash, 0x9e3779b1) >>> 12;
}

/** The range around `at` in which `text` equals `form` moved right by `shift`. */
function commonRun(text: string, form: string, at: number, shift: number): [number, number] {
  let [from, to] = [at, at];
  while (from > 0 && text[from - 1] === form[from - 1 - shift]) from--;
  while (to < text.length && text[to] === form[to - shift]) to++;
  return [from, to];
}

function isFragment(run: string): boolean {
  return run.length >= MIN_FRAGMENT && !PADDING.test(run);
}

function isWholeWord(text: string, { start, end }: Span, word: string): boolean {
  const squeezed = (it: string) => it.replace(/[\0\r\n]/g, '');
  return (
    squeezed(text.slice(start, end)) === squeezed(word) &&
    (/^\W/.test(word) || WORD_START.test(text.slice(Math.max(0, start - 16), start))) &&
    (/\W$/.test(word) || !/\w/.test(text.charAt(end)))
  );
}

function merged(spans: Span[]): Span[] {
  const result: Span[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const last = result.at(-1);
    if (last && span.start < last.end) last.end = Math.max(last.end, span.end);
    else result.push(span);
  }
  return result;
}

/** A range of a text, with a mask on each line of each span, so that line numbers stay right. */
function render(text: string, spans: Span[], from: number, to: number): string {
  let [shown, at] = ['', from];
  for (const { name, start, end } of spans) {
    if (end <= from || start >= to) continue;
    const secret = text.slice(Math.max(start, at), end);
    shown += text.slice(at, start) + secret.replace(/[^\r\n]+/g, () => `[secret ${name}]`);
    at = end;
  }
  return shown + text.slice(at, to);
}
