import { Menu } from 'lucide-react';
import type { ReactNode } from 'react';
import { IconButton } from './buttons.js';

export function TopBar({
  title,
  onMenu,
  children,
}: {
  title: string;
  onMenu(): void;
  children?: ReactNode;
}): ReactNode {
  return (
    <div className="top-bar">
      <IconButton label="Show threads" icon={Menu} className="quiet phone-only" onClick={onMenu} />
      <h1 className="clipped">{title}</h1>
      {children}
    </div>
  );
}
