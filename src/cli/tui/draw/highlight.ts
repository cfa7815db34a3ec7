import { common, createLowlight } from 'lowlight';
import { paint, type Style } from './style.js';

type Highlighter = ReturnType<typeof createLowlight>;
type Node = ReturnType<Highlighter['highlight']>['children'][number];

/** Highlighting larger input can take far too long with some grammars. */
const MAX_CHARACTERS = 30_000;
const MAX_LINE = 1_000;

const STYLES: Record<string, Style> = {
  keyword: paint.magenta,
  'selector-tag': paint.magenta,
  name: paint.magenta,
  string: paint.green,
  regexp: paint.green,
  addition: paint.green,
  deletion: paint.red,
  number: paint.yellow,
  literal: paint.yellow,
  title: paint.blue,
  section: paint.blue,
  attr: paint.blue,
  attribute: paint.blue,
  type: paint.accent,
  built_in: paint.accent,
  variable: paint.accent,
  subst: paint.plain,
  comment: paint.dim,
  meta: paint.dim,
};

let highlighter: Highlighter | undefined;

/** Returns the lines with syntax colours, or unchanged if the language is unknown. */
export function highlight(lines: readonly string[], language: string): string[] {
  const code = lines.join('\n');
  const isTooLong = code.length > MAX_CHARACTERS || lines.some(({ length }) => length > MAX_LINE);
  if (!language || isTooLong) return [...lines];
  highlighter ??= createLowlight(common);
  if (!highlighter.registered(language)) return [...lines];
  const { children } = highlighter.highlight(language, code, { prefix: '' });
  return draw(children, paint.plain).split('\n');
}

function draw(nodes: readonly Node[], around: Style): string {
  const parts = nodes.map((node) => {
    if (node.type === 'text') return node.value.split('\n').map(around).join('\n');
    if (node.type !== 'element') return '';
    const [kind] = [node.properties.className].flat();
    return draw(node.children, STYLES[String(kind)] ?? around);
  });
  return parts.join('');
}
