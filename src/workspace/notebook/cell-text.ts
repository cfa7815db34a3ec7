// A notebook as the text that a model reads and edits. It is close to Jupytext's "percent" format:
//
//   # %% [code]
//   print(1 + 1)
//   #out: 2
//
// Cells have no numbers or ids, so the text that a model writes is the text that it reads next.
import { stripVTControlCharacters } from 'node:util';
import { clipMiddle, preview } from '../../core/clip.js';
import { toByteString } from '../byte-string.js';
import { CELL_TYPES, type Cell, type Notebook, textOf } from './nbformat.js';

const MAX_OUTPUT_CHARACTERS = 2000;
const MAX_OUTPUT_LINE = 400;
const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];
const TEXT_TYPES = ['text/markdown', 'text/latex', 'text/plain'];

const MARKER = /^# %%(?: \[(\w+)\])?\s*$/;
export const OUTPUT = '#out:';
/** A line of a cell that looks like a marker or an output is shown after one more backslash. */
const LOOKS_SPECIAL = /^\\*(# %%|#out:)/;

export const CELL_FORMAT = 'Each cell starts with a line "# %% [code]" or "# %% [markdown]".';

export interface TextCell {
  type: Cell['cell_type'];
  /** Without blank lines at its end. */
  source: string;
  outputs: string[];
}

export interface CellText {
  text: string;
  /** Each image in base64, with the number of the line that stands for it. */
  images: { line: number; data: string }[];
}

type Piece = { text: string; image?: string };

export function showCells({ cells }: Notebook): CellText {
  const lines: string[] = [];
  const images: CellText['images'] = [];
  for (const cell of cells) {
    if (lines.length > 0) lines.push('');
    lines.push(`# %% [${cell.cell_type}]`);
    for (const line of withoutLastBlanks(textOf(cell.source)?.split(/\r?\n/) ?? [])) {
      lines.push(LOOKS_SPECIAL.test(line) ? `\\${line}` : line);
    }
    for (const { text, image } of piecesOf(cell)) {
      if (image !== undefined) images.push({ line: lines.length + 1, data: image });
      for (const line of outputLines(text)) lines.push(`${OUTPUT} ${line}`.trimEnd());
    }
  }
  return { text: lines.map((line) => `${line}\n`).join(''), images };
}

/** The reverse of `showCells`. Throws if the text has a line that belongs to no cell. */
export function readCells(text: string): TextCell[] {
  const cells: (Omit<TextCell, 'source'> & { lines: string[] })[] = [];
  for (const line of text.split(/\r?\n/)) {
    const [isMarker, name = 'code'] = MARKER.exec(line) ?? [];
    const type = CELL_TYPES.find((it) => it === name);
    const cell = cells.at(-1);
    if (isMarker && type) cells.push({ type, lines: [], outputs: [] });
    else if (line.startsWith('# %%')) {
      throw new Error(`"${preview(line, 60)}" is not a cell's first line. ${CELL_FORMAT}`);
    } else if (!cell) {
      if (line.trim() !== '')
        throw new Error(`The notebook has text before any cell. ${CELL_FORMAT}`);
    } else if (line.startsWith(OUTPUT)) cell.outputs.push(line);
    else cell.lines.push(LOOKS_SPECIAL.test(line) ? line.slice(1) : line);
  }
  return cells.map(({ lines, ...cell }) => ({
    ...cell,
    source: withoutLastBlanks(lines).join('\n'),
  }));
}

/** The byte offset at which each cell starts, in text that `readCells` accepts. */
export function cellOffsets(text: string): number[] {
  return [...toByteString(text).matchAll(/(?<=^|\n)# %%/g)].map(({ index }) => index);
}

function withoutLastBlanks(lines: string[]): string[] {
  return lines.slice(0, lines.findLastIndex((line) => line !== '') + 1);
}

/** A cell's outputs and attachments: each image, and the text between the images. */
function piecesOf({ outputs, attachments }: Cell): Piece[] {
  const all = outputs.map(({ text, data, ename, evalue, traceback = [] }): Piece => {
    if (data) return pieceOf(data);
    const error = traceback.length > 0 ? traceback.join('\n') : `${ename}: ${evalue}`;
    return { text: textOf(text) ?? `${error}\n` };
  });
  const pieces: Piece[] = [];
  for (const piece of [...all, ...Object.values(attachments).map(pieceOf)]) {
    const last = pieces.at(-1);
    if (last && last.image === undefined && piece.image === undefined) last.text += piece.text;
    else pieces.push(piece);
  }
  return pieces;
}

function pieceOf(data: Record<string, unknown>): Piece {
  const first = (types: string[]) => types.map((it) => textOf(data[it])).find(Boolean);
  const image = first(IMAGE_TYPES);
  if (image) return { text: '[image]', image };
  const text = first(TEXT_TYPES);
  // A description such as `<Figure size 640x480>` only stands in for a richer form.
  const others = Object.keys(data).filter((type) => !TEXT_TYPES.includes(type));
  const isStandIn = others.length > 0 && (!text || /^<.*>$/.test(text));
  return { text: isStandIn ? `[${others.join(', ')} output, not shown]\n` : `${text ?? ''}\n` };
}

function outputLines(output: string): string[] {
  const lines = stripVTControlCharacters(output)
    .split('\n')
    // A progress bar redraws its line after a carriage return.
    .map((line) => line.split('\r').findLast(Boolean) ?? '')
    .map((line) => clipMiddle(line, MAX_OUTPUT_LINE).replaceAll('\n', ' '));
  return withoutLastBlanks(clipMiddle(lines.join('\n'), MAX_OUTPUT_CHARACTERS).split('\n'));
}
