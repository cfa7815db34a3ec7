// The syntax highlighter, in its own file so that it loads only when there is code to show.
import { toJsxRuntime } from 'hast-util-to-jsx-runtime';
import { common, createLowlight } from 'lowlight';
import type { ReactNode } from 'react';
import { Fragment, jsx, jsxs } from 'react/jsx-runtime';

/** Larger input is not highlighted, because some grammars take quadratic time. */
const LIMITS = { characters: 30_000, inLine: 1_000 };

const lowlight = createLowlight(common);

export function highlight(code: string, language: string): ReactNode {
  const isSmallEnough =
    code.length <= LIMITS.characters &&
    code.split('\n').every(({ length }) => length <= LIMITS.inLine);
  if (!isSmallEnough || !lowlight.registered(language)) return code;
  return toJsxRuntime(lowlight.highlight(language, code), { Fragment, jsx, jsxs });
}
