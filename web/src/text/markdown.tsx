import { isValidElement, memo, type ReactNode } from 'react';
import ReactMarkdown, { type Components } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { NewTabLink } from '../ui/new-tab-link.js';
import { ErrorBoundary } from '../ui/states.js';
import { CodeBlock } from './code.js';

/** Text beyond these limits is shown raw, because parsing it could freeze the page. */
const LIMITS = { characters: 100_000, marks: 6_000 };

const PLUGINS = [remarkGfm];

/**
 * Raw HTML is shown as text, and an image becomes a link, so that a reply cannot trigger a request.
 */
const COMPONENTS: Components = {
  a: ({ href, children }) => <NewTabLink href={href}>{children}</NewTabLink>,
  img: ({ src, alt }) => <NewTabLink href={src}>{alt || 'Image'}</NewTabLink>,
  input: ({ checked }) => (
    <input type="checkbox" aria-label={checked ? 'Done' : 'Not done'} checked={checked} disabled />
  ),
  h1: 'h2',
  h3: ({ children }) => <h2 className="minor">{children}</h2>,
  table: ({ children }) => (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls
    <table tabIndex={0}>{children}</table>
  ),
  pre({ children }) {
    const code = isValidElement<{ className?: string; children?: string }>(children)
      ? children.props
      : {};
    return (
      <CodeBlock
        code={code.children?.replace(/\n$/, '') ?? ''}
        language={code.className?.replace('language-', '') ?? ''}
      />
    );
  },
};

export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  const plain = <p className="verbatim">{text}</p>;
  if (text.length > LIMITS.characters || (text.match(/[*_[>]/g)?.length ?? 0) > LIMITS.marks)
    return plain;
  return (
    <ErrorBoundary fallback={plain}>
      <div className="markdown">
        <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
          {text}
        </ReactMarkdown>
      </div>
    </ErrorBoundary>
  );
});
