// Writes edited cell text back into a notebook's JSON. Only the values that changed are replaced,
// so every other byte stays as the program that saved the notebook wrote it.
import { type Node, parseTree } from 'jsonc-parser';
import { counted } from '../../core/wording.js';
import { splitLines } from '../byte-string.js';
import { offsetAfter, type Splice } from '../edit/splice.js';
import { cellOffsets, readCells, showCells, type TextCell } from './cell-text.js';
import { FIRST_MINOR_WITH_IDS, type Notebook, newCellId, textOf } from './nbformat.js';
import { pairCells } from './pair-cells.js';

const EMPTY = {
  cells: [],
  metadata: { kernelspec: { display_name: 'Python 3', language: 'python', name: 'python3' } },
  nbformat: 4,
  nbformat_minor: FIRST_MINOR_WITH_IDS,
};

/** A notebook without cells, laid out as Jupyter saves it. */
export const EMPTY_NOTEBOOK = Buffer.from(`${JSON.stringify(EMPTY, null, 1)}\n`);

/**
 * The bytes of `notebook` with the cells of `text`, and what the model should know of that. `steps`
 * are the splices that made `text`, unless it was written as a whole.
 */
export function writeCells(
  bytes: Buffer,
  notebook: Notebook,
  text: string,
  steps?: readonly Splice[][],
): { bytes: Buffer; notes: string[] } {
  const shown = Buffer.from(showCells(notebook).text).toString();
  const [old, next] = [readCells(shown), readCells(text)];
  const indexAt = new Map(cellOffsets(text).map((offset, to) => [offset, to]));
  const traced = steps && cellOffsets(shown).map((it) => indexAt.get(offsetAfter(steps, it) ?? -1));
  const origins = pairCells(old, next, traced);
  const json = new NotebookJson(bytes.toString());
  let cleared = 0;
  const cells = next.map((cell, to) => {
    const from = origins[to] ?? -1;
    const [before, stored] = [old[from], notebook.cells[from]];
    if (!before || !stored) return json.newCell(cell, notebook.nbformat_minor);
    if (before.type === cell.type && before.source === cell.source) return json.cell(from);
    if (stored.outputs.length > 0) cleared++;
    const source = inStyleOf(textOf(stored.source) ?? '', cell.source);
    return before.type === cell.type
      ? json.withSource(from, source)
      : json.retyped(from, { ...cell, source });
  });

  const known = new Set(old.flatMap(({ outputs }) => outputs));
  const notes = [
    cleared > 0 &&
      `Cleared the stale outputs of ${counted(cleared, 'changed cell')}; no cell was run.`,
    next.some(({ outputs }) => outputs.some((line) => !known.has(line))) &&
      'Your "#out:" lines were left out, since only running a cell sets its outputs.',
  ];
  return {
    bytes: Buffer.from(json.withCells(cells, origins)),
    notes: notes.filter((note) => note !== false),
  };
}

/** The new source, with the line endings of the old one and the blank lines at its end. */
function inStyleOf(old: string, source: string): string {
  const ending = old.includes('\r\n') ? '\r\n' : '\n';
  const lines = old.split(/\r?\n/);
  const blanks = lines.length - 1 - lines.findLastIndex((line) => line !== '');
  return source.replaceAll('\n', ending) + (old === '' ? '' : ending.repeat(blanks));
}

/** A notebook's JSON as text. Its methods give the text of a cell, in the file's own layout. */
class NotebookJson {
  readonly #list: Node;
  readonly #cells: Node[];
  readonly #newline: string;
  /** One level of indentation. Empty if the JSON is on one line. */
  readonly #indent: string;

  constructor(private readonly text: string) {
    const list = member(parseTree(text.replace(/^\ufeff/, ' ')), 'cells');
    if (!list) throw new Error('The notebook has no list of cells.');
    this.#list = list;
    this.#cells = list.children ?? [];
    const [, newline = '\n', indent = ''] = /^\s*\{(\r?\n)([ \t]+)/.exec(text) ?? [];
    this.#newline = newline;
    this.#indent = indent;
  }

  cell(index: number): string {
    return this.#textOf(this.#cells[index]);
  }

  newCell(cell: TextCell, minorVersion: number): string {
    const id = minorVersion >= FIRST_MINOR_WITH_IDS ? `"${newCellId()}"` : '';
    return this.#build(cell, { id, metadata: '{}' });
  }

  retyped(index: number, cell: TextCell): string {
    const kept = (name: string) => this.#textOf(member(this.#cells[index], name));
    if (cell.type === 'code' && member(this.#cells[index], 'attachments')?.children?.length) {
      throw new Error('A cell with attached images cannot become code. Add a new cell instead.');
    }
    const attachments = cell.type === 'code' ? '' : kept('attachments');
    return this.#build(cell, { attachments, id: kept('id'), metadata: kept('metadata') || '{}' });
  }

  /** The cell with another source, and without the results of running the old one. */
  withSource(index: number, source: string): string {
    const cell = this.#cells[index];
    const values: [Node | undefined, string][] = [
      [member(cell, 'source'), this.#source(source, member(cell, 'source'))],
      [member(cell, 'outputs'), '[]'],
      [member(cell, 'execution_count'), 'null'],
    ];
    return values
      .flatMap(([node, value]) => (node ? { node, value } : []))
      .sort((a, b) => b.node.offset - a.node.offset)
      .reduce((text, { node, value }) => {
        const start = node.offset - (cell?.offset ?? 0);
        return text.slice(0, start) + value + text.slice(start + node.length);
      }, this.cell(index));
  }

  /** The whole file with these cells. `origins` has the old index of each. */
  withCells(cells: string[], origins: (number | undefined)[]): string {
    const [first, last] = [this.#cells[0], this.#cells.at(-1)];
    if (!first || !last || cells.length === 0) {
      if (cells.length === this.#cells.length) return this.text;
      const list = this.#layOut('[]', cells, 1);
      return this.text.slice(0, this.#list.offset) + list + this.text.slice(endOf(this.#list));
    }
    const gapBefore = (index = 0): string => {
      const [previous, cell] = [this.#cells[index - 1], this.#cells[index]];
      if (previous && cell) return this.text.slice(endOf(previous), cell.offset);
      return `,${this.text.slice(this.#list.offset + 1, first.offset)}`;
    };
    const all = cells.map((cell, to) => (to === 0 ? cell : gapBefore(origins[to]) + cell));
    return this.text.slice(0, first.offset) + all.join('') + this.text.slice(endOf(last));
  }

  /** `kept` holds values as JSON text, and an empty one is left out. */
  #build({ type, source }: TextCell, kept: Record<string, string>): string {
    const results = type === 'code' && { execution_count: 'null', outputs: '[]' };
    const values = { ...kept, ...results, cell_type: `"${type}"`, source: this.#source(source) };
    const members = Object.entries(values)
      .filter(([, value]) => value !== '')
      .map(([name, value]) => `"${name}": ${value}`);
    return this.#layOut('{}', members.sort(), 2);
  }

  /** A line that `old` has too keeps its spelling, such as `\u00e9` for `é`. */
  #source(source: string, old?: Node): string {
    if (old?.type === 'string') return JSON.stringify(source);
    const spellings = new Map(old?.children?.map((line) => [line.value, this.#textOf(line)]));
    const lines = splitLines(source).map((it) => spellings.get(it) ?? JSON.stringify(it));
    return this.#layOut('[]', lines, 3);
  }

  #layOut([open, close]: string, items: string[], depth: number): string {
    const lineAt = (level: number) => this.#indent && this.#newline + this.#indent.repeat(level);
    const inner = items.map((item) => lineAt(depth + 1) + item).join(',');
    return `${open}${inner}${inner && lineAt(depth)}${close}`;
  }

  #textOf(node: Node | undefined): string {
    return node ? this.text.slice(node.offset, endOf(node)) : '';
  }
}

/** An object's value for a key. Of two equal keys the last counts, as it does in `JSON.parse`. */
function member(object: Node | undefined, key: string): Node | undefined {
  return object?.children?.findLast(({ children }) => children?.[0]?.value === key)?.children?.[1];
}

function endOf({ offset, length }: Node): number {
  return offset + length;
}
