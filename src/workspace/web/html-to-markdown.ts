// Turns a web page into Markdown for a model. Turndown does the work, with rules for documentation.
import { unescape as percentDecoded } from 'node:querystring';
import { runInNewContext } from 'node:vm';
import { createDocument } from '@mixmark-io/domino';
import Turndown from 'turndown';

/** Stands in the Markdown at the place that the URL's fragment names. It is a noncharacter. */
export const ANCHOR = '\ufdd0';

const TIMEOUT_S = 10;
const MAX_COLUMN_SPAN = 50;
const SHOW_TEXT = 4;
const WORD = /[\p{L}\p{N}]/u;

const MAIN = 'main, [role=main]';
/** What is never content. Hidden tab panels stay, as they often hold an example in another language. */
const CLUTTER = `head, script, style, template, noscript, svg, canvas, iframe, dialog, select, textarea,
  button:not([role=tab]):not([aria-expanded]), [hidden]:not([role=tabpanel]):not([hidden=until-found]),
  .headerlink, .hash-link, .mw-editsection, .hideme, .katex-html, annotation, td.linenos, td.gutter,
  pre .linenos, pre .lineno, pre .linenumber, pre .line-number, pre .lnt, pre .ln, pre .select-none`;
const NAVIGATION = `nav, [role=navigation], [role=search], [role=banner], [role=contentinfo],
  body > footer, .navheader, .navfooter, .sphinxsidebar, .md-sidebar, #toc`;
const LANGUAGE =
  /(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|brush: ?)([\w+#-]+)|\b(rust)\b/;
const NO_LANGUAGE = /^(default|none|text|plain(text)?|wrapper|container)$/;

/** The page's main content, with absolute links. Throws if the page is too complex to convert. */
export function htmlToMarkdown(html: string, url: URL): string {
  try {
    // A crafted page can keep a parser busy for hours, and only `vm` can stop synchronous work.
    const work = () => convert(createDocument(html, true), url);
    return runInNewContext('work()', { work }, { timeout: TIMEOUT_S * 1000 });
  } catch (cause) {
    const problem =
      cause instanceof RangeError
        ? 'is nested too deeply'
        : `could not be converted within ${TIMEOUT_S} s`;
    throw new Error(`The page's HTML ${problem}. Look for a smaller page or a text version.`, {
      cause,
    });
  }
}

function convert(document: Document, url: URL): string {
  const { title, documentElement } = document;
  const base = URL.parse(
    document.querySelector('base[href]')?.getAttribute('href') ?? '',
    url.href,
  );
  const mains = all(document, MAIN);
  // Text outside the one main element is navigation, unless a script has yet to fill that element.
  const [main] = mains.filter((it) => mains.every((other) => it.contains(other)));
  const root = main?.textContent.trim() ? main : documentElement;
  for (const element of all(root, CLUTTER)) element.remove();
  const navigation = all(root, NAVIGATION);
  const lengthOf = (element: Element) => element.textContent.replace(/\s/g, '').length;
  const outermost = navigation.filter((it) => !it.parentElement?.closest(NAVIGATION));
  // A page that has nothing else, such as a table of contents, keeps its navigation.
  if (lengthOf(root) - outermost.reduce((sum, it) => sum + lengthOf(it), 0) > 100) {
    for (const element of outermost) element.remove();
  }
  for (const pre of all(root, 'pre')) restoreLineBreaks(pre);
  markAnchor(document, url);
  const markdown = converter(base ?? url, url).turndown(root);
  const hasTitle = markdown.startsWith('#') || Boolean(root.querySelector('h1'));
  return title && markdown && !hasTitle ? `# ${title}\n\n${markdown}` : markdown;
}

/** Puts `ANCHOR` before the first word from the target on, where it changes nothing else. */
function markAnchor(document: Document, { hash }: URL): void {
  const target = document.getElementById(percentDecoded(hash.slice(1)));
  if (!target) return;
  const texts = document.createTreeWalker(document.documentElement, SHOW_TEXT);
  texts.currentNode = target;
  let text = texts.nextNode();
  while (text && !WORD.test(text.textContent ?? '')) text = texts.nextNode();
  if (text?.textContent) text.textContent = text.textContent.replace(WORD, `${ANCHOR}$&`);
}

/** Highlighters often end a line with `<br>`, or wrap it in an element that is shown as a block. */
function restoreLineBreaks(pre: Element): void {
  for (const lineBreak of all(pre, 'br')) lineBreak.after('\n');
  if (pre.textContent.trim().includes('\n')) return;
  for (const line of all(pre, 'div, .line, [data-line]').reverse()) {
    if (!line.textContent.endsWith('\n')) line.after('\n');
  }
}

function converter(base: URL, page: URL): Turndown {
  const turndown = new Turndown({ headingStyle: 'atx', hr: '---', br: '', emDelimiter: '*' });
  // A model reads `snake\_case` worse than `snake_case`, and nothing renders this Markdown.
  turndown.escape = (text) => text;
  function rule(tags: string, replacement: (content: string, element: Element) => string): void {
    const names = tags.toUpperCase().split(' ');
    turndown.addRule(tags, { filter: ({ nodeName }) => names.includes(nodeName), replacement });
  }

  /** An absolute address, unless it is inline data, a script or a place in this same page. */
  function addressOf(given: string | null): string | undefined {
    const url = given === null ? null : URL.parse(given, base.href);
    if (!url || !/^(https?|mailto):$/.test(url.protocol)) return undefined;
    return url.href.split('#')[0] === page.href.split('#')[0] ? undefined : url.href;
  }

  rule('a', (content, link) => {
    const address = addressOf(link.getAttribute('href'));
    // A lone symbol is a heading's link to itself.
    if (!address) return /^[#¶§ⓘ🔗\u200b]$/u.test(content.trim()) ? '' : content;
    if (link.closest('code, h1, h2, h3, h4, h5, h6') || !content.trim()) return content;
    return `[${content.trim().replace(/\s*\n\s*/g, ' ')}](${address})`;
  });
  rule('img', (_, image) => {
    const [alt, address] = [image.getAttribute('alt'), addressOf(image.getAttribute('src'))];
    return alt && address ? `![${alt}](${address})` : (alt ?? '');
  });
  // Signatures are often set in italics, a word at a time.
  rule('em i b strong', (content, element) => {
    const mark = /^(B|STRONG)$/.test(element.nodeName) ? '**' : '*';
    return content.trim() && !element.closest('dt, code') ? mark + content + mark : content;
  });
  rule('del s', (content) => `~~${content}~~`);
  rule('sup', (content, element) => (element.querySelector('a') ? content : `^${content}`));
  rule('button label', (content) => ` ${content} `);
  rule('summary details', (content) => `\n\n${content}\n\n`);
  rule('pre', (_, pre) => codeBlock(pre));
  turndown.addRule('code around a block', {
    filter: (element) => element.nodeName === 'CODE' && Boolean(element.querySelector('pre')),
    replacement: (content) => content,
  });
  rule('li', listItem);
  rule('th td', (content, cell) =>
    isData(cell) ? tableCell(content, cell) : `\n\n${content}\n\n`,
  );
  rule('tr', (content, row) => (isData(row) ? tableRow(content, row) : content));
  rule('thead tbody tfoot', (content) => content);
  return turndown;
}

function codeBlock(pre: Element): string {
  const code = pre.textContent.replace(/^\n+/, '').trimEnd().replaceAll('\u00a0', ' ');
  const longest = (code.match(/`{3,}/g) ?? []).reduce((most, it) => Math.max(most, it.length), 2);
  const fence = '`'.repeat(longest + 1);
  const { parentElement: parent } = pre;
  const names = [pre.querySelector('code'), pre, parent, parent?.parentElement].map(
    (it) =>
      it?.getAttribute('data-language') ??
      it?.getAttribute('data-lang') ??
      it?.getAttribute('language') ??
      LANGUAGE.exec(it?.className ?? '')?.findLast(Boolean),
  );
  const language = names.find((it) => it && /^[\w+#-]+$/.test(it) && !NO_LANGUAGE.test(it)) ?? '';
  return `\n\n${fence}${language}\n${code}\n${fence}\n\n`;
}

/** The number of each item of an ordered list. Counting an item's siblings would take quadratic time. */
const numbers = new WeakMap<Element, number>();

function listItem(content: string, item: Element): string {
  const list = item.parentElement;
  let marker = '- ';
  if (list?.nodeName === 'OL') {
    const number = numbers.get(list) ?? Number(list.getAttribute('start') ?? 1);
    numbers.set(list, number + 1);
    marker = `${number}. `;
  }
  return `${marker}${content.trim().replace(/\n(?=.)/g, `\n${' '.repeat(marker.length)}`)}\n`;
}

/** Whether each table holds data. One that holds code blocks or other tables is read cell by cell. */
const dataTables = new WeakMap<Element, boolean>();

function isData(part: Element): boolean {
  const table = part.closest('table');
  if (!table) return false;
  if (!dataTables.has(table)) dataTables.set(table, !table.querySelector('table, pre, h1, h2'));
  return dataTables.get(table) === true;
}

function tableCell(content: string, cell: Element): string {
  const text = content.trim().replace(/\n+/g, '<br>').replaceAll('|', '\\|');
  return ` ${text} |${' |'.repeat(spanOf(cell, 'colspan') - 1)}`;
}

/** For each table, how many more rows each column is covered by a cell from above. */
const coveredRows = new WeakMap<Element, number[]>();

/** Leaves an empty cell under each cell that spans rows, so that values stay in their columns. */
function tableRow(content: string, row: Element): string {
  const table = row.closest('table') ?? row;
  const covered = coveredRows.get(table) ?? [];
  const texts = content.split(/(?<= \|)/);
  const cells: string[] = [];
  for (const cell of Array.from(row.children)) {
    while (covered[cells.length]) cells.push(' |');
    for (const text of texts.splice(0, spanOf(cell, 'colspan'))) {
      covered[cells.length] = spanOf(cell, 'rowspan');
      cells.push(text);
    }
  }
  const divider = coveredRows.has(table) ? '' : `\n|${' --- |'.repeat(cells.length)}`;
  coveredRows.set(
    table,
    covered.map((rows) => Math.max(0, rows - 1)),
  );
  return `\n|${cells.join('')}${divider}\n`;
}

function spanOf(cell: Element, attribute: 'colspan' | 'rowspan'): number {
  const span = Math.max(1, Number.parseInt(cell.getAttribute(attribute) ?? '', 10) || 1);
  return attribute === 'colspan' ? Math.min(span, MAX_COLUMN_SPAN) : span;
}

function all(parent: ParentNode, selector: string): HTMLElement[] {
  return Array.from(parent.querySelectorAll<HTMLElement>(selector.replace(/\s+/g, ' ')));
}
