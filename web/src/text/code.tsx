import { memo, type ReactNode } from 'react';
import useSWRImmutable from 'swr/immutable';
import { printable } from '../../../src/core/printable.js';
import { CopyButton } from '../ui/buttons.js';

export type Highlight = (code: string, language: string) => ReactNode;

/** Returns the syntax highlighter. Code is shown plain until the grammars have loaded. */
export function useHighlight(): Highlight {
  return useSWRImmutable('highlighter', () => import('./highlighter.js')).data?.highlight ?? String;
}

export const CodeBlock = memo(function CodeBlock({
  code,
  language,
}: {
  code: string;
  language: string;
}): ReactNode {
  const highlight = useHighlight();
  return (
    <div className="code-block">
      <div className="code-title">
        {language || 'text'}
        <CopyButton text={code} label="Copy code" />
      </div>
      <ScrollablePre>{highlight(printable(code), language)}</ScrollablePre>
    </div>
  );
});

/** Preformatted text that can be focused, so that the keyboard can scroll it. */
export function ScrollablePre({
  children,
  className,
}: {
  children: ReactNode;
  className?: string;
}): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <pre className={className} tabIndex={0}>
      <code>{children}</code>
    </pre>
  );
}
