const FENCE = /^[ \t>]*(?:[-*+] +|\d+\. +)?(`{3,}(?!.*`)|~{3,})/;
const CODE_SPAN_OR_COMMENT = /(?<!`)(`+)(?!`)(?:(?!\n\n).)*?(?<!`)\1(?!`)|<!--.*?-->/gs;
const IMPORT = /(?<=^|[\s(*])@((?:\\ |[^\s`])+)/g;

/** The paths that a `CLAUDE.md` imports with `@path`, outside code and comments. */
export function importsOf(markdown: string): string[] {
  const prose = withoutFencedCode(markdown).replace(CODE_SPAN_OR_COMMENT, ' ');
  const paths = Array.from(prose.matchAll(IMPORT), ([, path = '']) =>
    path.replace(/#.*|(?<![.,;:!?)*"'])[.,;:!?)*"']+$/, '').replaceAll('\\ ', ' '),
  );
  return [...new Set(paths)].filter((path) => path !== '');
}

/**
 * Whether a mention looks like a file (`@docs/style.md`), and not like `@alice` or `@types/node`.
 */
export function isMeantAsFile(path: string): boolean {
  return /^(\.{1,2}|~)?\/|\.(md|mdx|txt)$/i.test(path);
}

function withoutFencedCode(markdown: string): string {
  let open: string | undefined;
  const prose = markdown.split('\n').map((line) => {
    const fence = FENCE.exec(line)?.[1];
    if (open === undefined) {
      open = fence;
      return fence ? '' : line;
    }
    if (fence?.startsWith(open) && line.trimEnd().endsWith(fence)) open = undefined;
    return '';
  });
  return prose.join('\n');
}
