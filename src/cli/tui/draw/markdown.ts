import { Markdown, type MarkdownTheme } from '@earendil-works/pi-tui';
import { highlight } from './highlight.js';
import { paint } from './style.js';
import { hardWrap, sanitize, wrapText } from './text.js';

const THEME: MarkdownTheme = {
  heading: paint.bold,
  link: paint.underline,
  linkUrl: paint.dim,
  code: paint.accent,
  codeBlock: paint.plain,
  codeBlockBorder: paint.dim,
  quote: paint.italic,
  quoteBorder: paint.dim,
  hr: paint.dim,
  listBullet: paint.dim,
  bold: paint.bold,
  italic: paint.italic,
  strikethrough: paint.struck,
  underline: paint.underline,
  // Print the URL beside a link's text, instead of hiding it in a terminal hyperlink.
  resolveLink: () => undefined,
};

const FENCE = /^( *)((?:[-*+]|\d+[.)]) +)?(`{3,}(?=[^`]*$)|~{3,}) *([\w+#-]*)/;
const LIST_ITEM = /^ *([-*+]|\d+[.)]) /;
const TABLE_ROW = /^ *\|/;

/**
 * Very long lines and deeply nested lists or quotes. The parser is slow on them, so they are shown
 * raw.
 */
const UNPARSED = /^.{5000}|^(([>*+-]|\d{1,9}[.)]) *){20}/s;
const MAX_TABLE_ROWS = 200;
/**
 * Code blocks are highlighted in chunks. A chunk ends at the first blank line after `lines` lines,
 * or at `most` lines.
 */
const CHUNK = { lines: 80, most: 240 };
const PREVIEW = { characters: 4_000, parsed: 1_000 };

interface Fence {
  marker: string;
  indent: number;
  language: string;
  chunk: string[];
  /** How many lines of the chunk have already been returned. */
  shown: number;
}

export function renderMarkdown(text: string, width: number): string[] {
  const stream = new MarkdownStream();
  return [...stream.push(text, width), ...stream.end(width)];
}

/**
 * Renders Markdown as it streams in. A line is final once it is complete, so it can go to the
 * terminal's scrollback and is never redrawn. Only tables are buffered until they end.
 */
export class MarkdownStream {
  #partial = '';
  #table: string[] = [];
  #fence: Fence | undefined;
  #isInList = false;
  #previewed: { line: string; width: number; rows: string[] } | undefined;
  /**
   * Tracks a pending blank line. Leading and trailing blank lines are dropped, and repeats
   * collapse.
   */
  #gap: 'start' | 'due' | 'none' = 'start';

  /** Returns the rows that have become final. Rows of code may be wider than `width`. */
  push(text: string, width: number): string[] {
    const lines = text.split('\n');
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop() ?? '';
    const rows = lines.flatMap((line) => this.#take(sanitize(line.replace(/\r$/, '')), width));
    return [...rows, ...this.#newCode()];
  }

  end(width: number): string[] {
    return [...(this.#partial ? this.push('\n', width) : []), ...this.#endTable(width)];
  }

  /** Renders the text that has arrived but is not final yet. */
  preview(width: number): string[] {
    const line = sanitize(this.#partial.slice(-PREVIEW.characters).replace(/\r$/, ''));
    if (this.#fence) return line ? hardWrap(line, width) : [];
    if (this.#table.length > 0 || TABLE_ROW.test(line)) {
      return [paint.dim(`A table of ${this.#table.length + 1} rows so far…`)];
    }
    if (!line.trim()) return [];
    // Cached, because every key press redraws the preview.
    if (this.#previewed?.line !== line || this.#previewed.width !== width) {
      const rows =
        line.length > PREVIEW.parsed ? wrapText(line, width) : this.#textRows(line, width);
      this.#previewed = { line, width, rows };
    }
    return [...(this.#gap === 'due' ? [''] : []), ...this.#previewed.rows];
  }

  #take(line: string, width: number): string[] {
    if (this.#fence) return this.#takeCode(line, this.#fence);
    if (TABLE_ROW.test(line) && this.#table.length < MAX_TABLE_ROWS) {
      this.#table.push(line);
      return [];
    }
    const table = this.#endTable(width);
    if (!line.trim()) {
      if (this.#gap === 'none') this.#gap = 'due';
      return table;
    }
    const rows = this.#textRows(line, width);
    if (!line.startsWith(' ') || LIST_ITEM.test(line)) this.#isInList = LIST_ITEM.test(line);
    const [, indent = '', bullet = '', marker, language = ''] = FENCE.exec(line) ?? [];
    if (marker) {
      const depth = indent.length + bullet.length;
      this.#fence = { marker, indent: depth, language, chunk: [], shown: 0 };
    }
    return [...table, ...this.#afterGap(rows)];
  }

  #textRows(line: string, width: number): string[] {
    if (FENCE.test(line)) return [paint.dim(line)];
    const isIndentedCode = line.startsWith('    ') && !this.#isInList;
    return isIndentedCode ? hardWrap(line, width) : block([line], width);
  }

  #takeCode(line: string, fence: Fence): string[] {
    const mark = line.trim();
    const isEnd = mark.startsWith(fence.marker) && /^(`+|~+)$/.test(mark);
    if (isEnd && line.indexOf(mark) < fence.indent + 4) {
      const rows = [...this.#newCode(), paint.dim(line)];
      this.#fence = undefined;
      return rows;
    }
    const length = fence.chunk.push(line);
    if (length < (mark ? CHUNK.most : CHUNK.lines)) return [];
    const rows = this.#newCode();
    Object.assign(fence, { chunk: [], shown: 0 });
    return rows;
  }

  #newCode(): string[] {
    const fence = this.#fence;
    if (!fence || fence.shown === fence.chunk.length) return [];
    const rows = highlight(fence.chunk, fence.language).slice(fence.shown);
    fence.shown = fence.chunk.length;
    return rows;
  }

  #endTable(width: number): string[] {
    return this.#table.length > 0 ? this.#afterGap(block(this.#table.splice(0), width)) : [];
  }

  #afterGap(rows: string[]): string[] {
    const gap = this.#gap === 'due' ? [''] : [];
    this.#gap = 'none';
    return [...gap, ...rows];
  }
}

function block(lines: readonly string[], width: number): string[] {
  const asTyped = (): string[] => lines.flatMap((line) => hardWrap(line, width));
  if (lines.some((line) => UNPARSED.test(line.trimStart()))) return asTyped();
  const indent = ' '.repeat(Math.min(lines[0]?.search(/\S/) ?? 0, Math.floor(width / 2)));
  const source = lines.map((line) => line.trimStart()).join('\n');
  const rows = parsed(source, width - indent.length);
  // A link definition (`[a]: url`) renders as nothing, so show it raw to keep its URL visible.
  return rows.length > 0 ? rows.map((row) => indent + row) : asTyped();
}

/**
 * Returns no rows if the parser throws, so that one bad reply cannot keep a thread from being
 * shown.
 */
function parsed(source: string, width: number): string[] {
  const options = { preserveOrderedListMarkers: true, renderLatex: false };
  try {
    const rows = new Markdown(source, 0, 0, THEME, undefined, options).render(width);
    return rows.map((row) => row.trimEnd()).filter(Boolean);
  } catch {
    return [];
  }
}
