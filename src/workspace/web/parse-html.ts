// Parses a web page into a tree of its content, without what only a browser needs.
import { type DefaultTreeAdapterTypes as Dom, defaultTreeAdapter, parse } from 'parse5';
import { ANCHOR, TooComplex } from './conversion.js';

/** Node's whole manual on one page has 6 million characters and 120,000 elements. */
const MAX_CHARACTERS = 8_000_000;
const MAX_ELEMENTS = 300_000;
const MAX_DEPTH = 500;

const setOf = (words: string) => new Set(words.split(/\s+/));
const CLUTTER = setOf(`title script style template noscript svg canvas iframe dialog select
  textarea annotation`);
const CLUTTER_CLASSES = setOf('headerlink hash-link mw-editsection hideme katex-html');
const LINE_NUMBER_CLASSES = setOf('linenos lineno linenumber line-number lnt ln select-none');
const NAVIGATION_ROLES = setOf('navigation search banner contentinfo');
const NAVIGATION_CLASSES = setOf('navheader navfooter sphinxsidebar md-sidebar table-of-contents');
const LARGE_BLOCKS = setOf('pre table h1 h2');

export interface Element {
  name: string;
  attributes: Record<string, string | undefined>;
  classes: string[];
  parent?: Element;
  children: (Element | string)[];
  isNavigation: boolean;
  isInPre: boolean;
  /** It holds a code block, a table or a main heading, at any depth. */
  hasLargeBlock: boolean;
  /** How much text it holds, apart from navigation. */
  textLength: number;
}

export interface HtmlPage {
  /** The page's one `main` element, or else all of the page. */
  root: Element;
  title: string;
  /** The `href` of its `base` element. */
  base?: string;
}

export function parseHtml(html: string, fragment: string): HtmlPage {
  const page: HtmlPage = { root: createElement('', {}), title: '' };
  const mains: Element[] = [];
  let isAtTarget = false;

  function addText(parent: Element, given: string): void {
    let text = given.replace(/[\ufdd0-\ufdef]/g, '');
    parent.textLength += text.trim().length;
    // Before a letter, the mark changes nothing else in the Markdown.
    if (isAtTarget) text = text.replace(/[\p{L}\p{N}]/u, `${ANCHOR}$&`);
    isAtTarget &&= !text.includes(ANCHOR);
    parent.children.push(text);
  }

  function addElement(parent: Element, node: Dom.Element): void {
    const attributes = Object.fromEntries(node.attrs.map(({ name, value }) => [name, value]));
    const element = createElement(node.tagName, attributes, parent);
    const { name, isNavigation } = element;
    const [first] = node.childNodes;
    if (name === 'title' && first && 'value' in first) page.title ||= first.value;
    if (name === 'base') page.base ??= attributes.href;
    if (fragment && [attributes.id, attributes.name].includes(fragment)) isAtTarget = true;
    if (isClutter(element)) return;
    addChildren(element, node);
    if (element.textLength > 0 && (name === 'main' || attributes.role === 'main'))
      mains.push(element);
    parent.children.push(element);
    parent.hasLargeBlock ||= element.hasLargeBlock || LARGE_BLOCKS.has(name);
    parent.textLength += isNavigation ? 0 : element.textLength;
  }

  function addChildren(parent: Element, { childNodes }: Dom.ParentNode): void {
    for (const node of childNodes) {
      if ('tagName' in node) addElement(parent, node);
      else if ('value' in node) addText(parent, node.value);
    }
  }

  addChildren(page.root, parseWithinLimits(html));
  // The outermost of nested `main` elements is the last to be added.
  const main = mains.at(-1);
  return main && mains.every((it) => isWithin(it, main)) ? { ...page, root: main } : page;
}

/** Counts elements as they are made: to repair unclosed tags, a parser can make millions from a few. */
function parseWithinLimits(html: string): Dom.Document {
  if (html.length > MAX_CHARACTERS) throw new TooComplex('is too long');
  let [elements, depth] = [0, 0];
  const treeAdapter: typeof defaultTreeAdapter = {
    ...defaultTreeAdapter,
    createElement(...args) {
      if (++elements > MAX_ELEMENTS) throw new TooComplex('has too many elements');
      return defaultTreeAdapter.createElement(...args);
    },
    onItemPush() {
      if (++depth > MAX_DEPTH) throw new TooComplex('is nested too deeply');
    },
    onItemPop: () => void depth--,
  };
  return parse(html, { treeAdapter });
}

function createElement(name: string, attributes: Element['attributes'], parent?: Element): Element {
  const classes = attributes.class?.split(/\s+/, 50) ?? [];
  const isNavigation =
    name === 'nav' ||
    (name === 'footer' && parent?.name === 'body') ||
    attributes.id === 'toc' ||
    NAVIGATION_ROLES.has(attributes.role ?? '') ||
    classes.some((it) => NAVIGATION_CLASSES.has(it));
  const isInPre = name === 'pre' || parent?.isInPre === true;
  const content = { children: [], hasLargeBlock: false, textLength: 0 };
  return { name, attributes, classes, parent, isNavigation, isInPre, ...content };
}

/** Tabs and their hidden panels stay, as they often hold an example in another language. */
function isClutter({ name, attributes, classes, isInPre }: Element): boolean {
  const { role, hidden } = attributes;
  if (CLUTTER.has(name) || classes.some((it) => CLUTTER_CLASSES.has(it))) return true;
  if (name === 'button') return role !== 'tab' && attributes['aria-expanded'] === undefined;
  if (name === 'td' && (classes.includes('linenos') || classes.includes('gutter'))) return true;
  if (isInPre && classes.some((it) => LINE_NUMBER_CLASSES.has(it))) return true;
  return hidden !== undefined && hidden !== 'until-found' && role !== 'tabpanel';
}

function isWithin(element: Element | undefined, outer: Element): boolean {
  return element !== undefined && (element === outer || isWithin(element.parent, outer));
}
