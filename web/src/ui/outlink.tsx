import type { ReactNode } from 'react';

interface OutlinkProps {
  href?: string;
  className?: string;
  children: ReactNode;
}

/** A link that opens in a new tab. With anything but a web address, it is plain text. */
export function Outlink({ href = '', className, children }: OutlinkProps): ReactNode {
  if (!/^https?:\/\//i.test(href)) return children;
  return (
    <a href={href} title={href} className={className} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}
