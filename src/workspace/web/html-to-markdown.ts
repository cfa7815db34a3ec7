// Turns a web page into Markdown for a model. Nothing renders the result, so text is not escaped:
// a model reads `snake\_case` worse than `snake_case`.
import { unescape as percentDecoded } from 'node:querystring';
import { TooComplex } from './conversion.js';
import { type Element, parseHtml } from './parse-html.js';

/** Nested lists and quotes copy their text at each level. This caps the characters copied in all. */
const MAX_WORK = 40_000_000;
const MAX_COLUMNS = 100;
const MAX_URL = 2_000;
/** A page with less text than this, such as a table of contents, keeps its navigation. */
const MIN_TEXT = 100;

/** Noncharacters that stand for code's spaces and line breaks, so that `tidy` leaves those alone. */
const [SPACE, NEWLINE] = ['\ufdd1', '\ufdd2'];

const BLOCKS = new Set(
  `address article aside caption center dd details div dl dt fieldset figcaption figure footer form
  header legend main nav p section summary table td th tr`.split(/\s+/),
);
const MARKS = new Map(
  Object.entries({ b: '**', strong: '**', i: '*', em: '*', s: '~~', del: '~~' }),
);
const LANGUAGE = /^(?:language-|lang-|highlight-source-|highlight-|brush:|(?=rust$))([\w+#-]+)$/;
const FOOTNOTE = /footnote|noteref|backref|backlink/;
const NO_LANGUAGE = /^(default|none|undefined|text|plain(text)?|wrapper|container)$/;

/** A signature, like code, is often marked up word by word, which is only noise. */
type Context = 'text' | 'signature' | 'code';

/** The page's main content, with absolute links. Throws `TooComplex`. */
export function htmlToMarkdown(html: string, url: URL): string {
  const { root, title, base = '' } = parseHtml(html, percentDecoded(url.hash.slice(1)));
  const baseUrl = URL.parse(base.slice(0, MAX_URL), url.href) ?? url;
  const writer = new MarkdownWriter(url, baseUrl, root.textLength < MIN_TEXT);
  const markdown = tidy(writer.childrenOf(root, 'text'))
    .replaceAll(SPACE, ' ')
    .replaceAll(NEWLINE, '\n');
  const needsTitle = title.trim() && markdown && !/^#/m.test(markdown.slice(0, 1_000));
  return needsTitle ? `# ${oneLine(title)}\n\n${markdown}` : markdown;
}

class MarkdownWriter {
  #work = 0;

  constructor(
    private readonly page: URL,
    private readonly base: URL,
    private readonly keepsNavigation: boolean,
  ) {}

  childrenOf({ children }: Element, context: Context): string {
    let text = '';
    for (const child of children) {
      if (typeof child === 'string') text += child.replace(/\s+/g, ' ');
      else if (!child.isNavigation || this.keepsNavigation) text += this.#write(child, context);
    }
    return text;
  }

  #write(element: Element, context: Context): string {
    const formatted = this.#format(element, context);
    if (formatted !== undefined) return this.#count(formatted);
    const content = this.childrenOf(element, isSignature(element) ? 'signature' : context);
    return BLOCKS.has(element.name) ? block(content) : content;
  }

  /** The Markdown for an element, or undefined if only its content matters. */
  #format(element: Element, context: Context): string | undefined {
    const { name, attributes, hasLargeBlock } = element;
    const content = (inner = context) => this.#count(this.childrenOf(element, inner));
    const mark = MARKS.get(name);
    if (mark) return context === 'text' && !hasLargeBlock ? wrap(content(), mark, mark) : undefined;
    if (/^h[1-6]$/.test(name)) {
      const text = oneLine(content(isSignature(element) ? 'signature' : context));
      return block(wrap(text, `${'#'.repeat(Number(name[1]))} `, ''));
    }
    switch (name) {
      case 'a':
        return this.#link(element, content(), context);
      case 'img': {
        const [alt, address] = [oneLine(attributes.alt ?? ''), this.#addressOf(attributes.src)];
        return alt && address ? `![${alt}](${address})` : alt;
      }
      case 'code':
      case 'kbd':
      case 'tt':
        return context === 'code' || hasLargeBlock ? undefined : inlineCode(content('code'));
      case 'pre':
        return codeBlock(element);
      case 'blockquote':
        return block(`>${SPACE}${indent(tidy(content()), `>${SPACE}`)}`);
      case 'ul':
      case 'ol':
        return this.#list(element, context);
      case 'table':
        // A table that holds code blocks or other tables is read cell by cell.
        return hasLargeBlock ? undefined : this.#table(element, context);
      case 'sup':
        return content().replace(/^(?=[^\s[])/, '^');
      case 'button':
      case 'label':
        return ` ${content()} `;
      case 'li':
        return block(content());
      case 'br':
        return '\n';
      case 'hr':
        return block('---');
      default:
        return undefined;
    }
  }

  #link({ attributes, hasLargeBlock, parent }: Element, content: string, context: Context): string {
    const { href = '', class: classes, role } = attributes;
    // A bare number would read as part of the sentence.
    const note = /^\[?(\d{1,4})\]?$/.exec(content.trim())?.[1];
    if (note && FOOTNOTE.test(`${classes} ${role}`)) return `[^${note}]`;
    // An entry of a table of contents keeps its fragment, by which that section can be fetched.
    const isEntry = /^#./.test(href) && [parent, parent?.parent].some((it) => it?.name === 'li');
    const address =
      isEntry && /[\p{L}\p{N}]/u.test(content) ? href : this.#addressOf(attributes.href);
    // A lone symbol is a heading's link to itself.
    if (!address) return /^[#¶§ⓘ🔗\u200b]$/u.test(content.trim()) ? '' : content;
    if (context !== 'text') return content;
    if (hasLargeBlock) return block(`${content}\n\n<${address}>`);
    return wrap(content.replace(/[ \n]+/g, ' '), '[', `](${address})`);
  }

  /** An absolute address, unless it is inline data, a script or a place in this same page. */
  #addressOf(given: string | undefined): string | undefined {
    const url = given === undefined ? null : URL.parse(given, this.base.href);
    if (!url || !/^(https?|mailto):$/.test(url.protocol)) return undefined;
    const href = this.#count(url.href);
    return href.split('#')[0] === this.page.href.split('#')[0] ? undefined : href;
  }

  #list(list: Element, context: Context): string {
    let number = Number(/^\d{1,6}$/.exec(list.attributes.start ?? '')?.[0] ?? 1);
    let text = '';
    for (const child of list.children) {
      if (typeof child === 'string' || child.name !== 'li') {
        text += this.childrenOf({ ...list, children: [child] }, context);
        continue;
      }
      const marker = list.name === 'ol' ? `${number++}. ` : '- ';
      const content = tidy(this.#count(this.childrenOf(child, context)));
      if (content) text += `\n${marker}${indent(content, SPACE.repeat(marker.length))}`;
    }
    return list.parent?.name === 'li' ? `${text}\n` : block(text);
  }

  /** Leaves empty cells beside and under a cell that spans several, so that values stay in their columns. */
  #table(table: Element, context: Context): string {
    /** For each column, the number of the first row that no earlier cell covers. */
    const freeFrom: number[] = [];
    const parts = table.children.flatMap((it) =>
      isElement(it, /^t(head|body|foot)$/) ? it.children : it,
    );
    const rows = parts.filter((it) => isElement(it, /^tr$/));
    const lines = rows.map((row, rowNumber) => {
      const cells: string[] = [];
      for (const cell of row.children.filter((it) => typeof it !== 'string')) {
        while ((freeFrom[cells.length] ?? 0) > rowNumber) cells.push('');
        const text = tidy(this.#count(this.childrenOf(cell, context)));
        const width = Math.min(spanOf(cell.attributes.colspan), MAX_COLUMNS - cells.length);
        for (let column = 0; column < Math.max(1, width); column++) {
          if (width > 0) freeFrom[cells.length] = rowNumber + spanOf(cell.attributes.rowspan);
          cells.push(column > 0 ? '' : text.replace(/\n+/g, '<br>').replaceAll('|', '\\|'));
        }
      }
      const divider = rowNumber === 0 ? `\n|${' --- |'.repeat(cells.length)}` : '';
      return this.#count(`| ${cells.join(' | ')} |${divider}`);
    });
    const caption = { ...table, children: parts.filter((it) => !isElement(it, /^tr$/)) };
    return block(`${this.childrenOf(caption, context)}\n\n${lines.join('\n')}`);
  }

  #count(text: string): string {
    this.#work += text.length;
    if (this.#work > MAX_WORK) throw new TooComplex('is too complex to convert');
    return text;
  }
}

/** As Sphinx, rustdoc and Javadoc mark the signature of a function. */
function isSignature({ classes }: Element): boolean {
  return classes.some((it) => it === 'sig' || it === 'code-header' || it === 'member-signature');
}

function codeBlock(pre: Element): string {
  const lines = codeOf(pre, false);
  // Highlighters may put each line in an element that is shown as a block, with no line break.
  const text = lines.trim().includes('\n') ? lines : codeOf(pre, true);
  const code = text.replace(/\r\n?/g, '\n').replace(/^\n+/, '').trimEnd();
  if (!code) return '';
  const fence = backticksFor(code, 3);
  const inner = pre.children.find((it) => isElement(it, /^code$/));
  const names = [inner, pre, pre.parent, pre.parent?.parent].flatMap((it) =>
    it ? languagesOf(it) : [],
  );
  const language = names.find((it) => it && /^[\w+#-]{1,30}$/.test(it) && !NO_LANGUAGE.test(it));
  const fenced = `${fence}${language ?? ''}\n${code}\n${fence}`;
  return block(fenced.replace(/[ \u00a0]/g, SPACE).replaceAll('\n', NEWLINE));
}

function codeOf(pre: Element, breaksLines: boolean): string {
  const pieces: string[] = [];
  const visit = (node: Element | string): void => {
    if (typeof node === 'string') return void pieces.push(node);
    node.children.forEach(visit);
    const isLine = node.name === 'div' || node.classes.some((it) => /(^|-)line$/.test(it));
    const needsBreak = breaksLines && isLine && !pieces.at(-1)?.endsWith('\n');
    if (node.name === 'br' || needsBreak) pieces.push('\n');
  };
  visit(pre);
  return pieces.join('');
}

function languagesOf({ attributes, classes }: Element): (string | undefined)[] {
  const afterBrush = classes[0] === 'brush:' ? classes[1] : undefined;
  const named = ['data-language', 'data-lang', 'language'].map((name) => attributes[name]);
  return [...named, afterBrush, ...classes.map((it) => LANGUAGE.exec(it.slice(0, 50))?.[1])];
}

function inlineCode(content: string): string {
  const mark = backticksFor(content, 1);
  const padding = mark.length > 1 ? ' ' : '';
  return wrap(content, mark + padding, padding + mark);
}

/** A run of backticks that is longer than any in `code`. */
function backticksFor(code: string, least: number): string {
  const runs = code.match(/`+/g) ?? [];
  return '`'.repeat(runs.reduce((most, run) => Math.max(most, run.length + 1), least));
}

/** Puts marks around text, inside of the spaces at its ends. */
function wrap(content: string, before: string, after: string): string {
  const text = content.trim();
  if (!text) return content;
  const start = content.length - content.trimStart().length;
  return content.slice(0, start) + before + text + after + content.slice(start + text.length);
}

function block(content: string): string {
  return `\n\n${content}\n\n`;
}

/** Starts each line after the first with `prefix`. */
function indent(text: string, prefix: string): string {
  return text.replace(/[\n\ufdd2](?![\n\ufdd2])/g, `$&${prefix}`);
}

/** Collapses each run of white space to a space, a line break or one empty line. */
function tidy(text: string): string {
  const collapse = (run: string) => run.replaceAll(' ', '').slice(0, 2) || ' ';
  return text.replace(/[ \n]{2,}/g, collapse).trim();
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

function spanOf(attribute = ''): number {
  return Math.max(1, Number.parseInt(attribute, 10) || 1);
}

function isElement(node: Element | string, name: RegExp): node is Element {
  return typeof node !== 'string' && name.test(node.name);
}
