import type { ReactNode } from 'react';

interface OutlinkProps {
  href?: string;
  className?: string;
  children: ReactNode;
}

/** A link that opens in a new tab. Renders plain text unless `href` is an http or https URL. */
export function Outlink({ href = '', className, children }: OutlinkProps): ReactNode {
  if (!/^https?:\/\//i.test(href)) return children;
  return (
    <a href={href} title={href} className={className} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}
