import type { ReactNode } from 'react';

interface NewTabLinkProps {
  href?: string;
  className?: string;
  children: ReactNode;
}

/** A link that opens in a new tab. Renders plain text unless `href` is an http or https URL. */
export function NewTabLink({ href = '', className, children }: NewTabLinkProps): ReactNode {
  if (!/^https?:\/\//i.test(href)) return children;
  return (
    <a href={href} title={href} className={className} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}
