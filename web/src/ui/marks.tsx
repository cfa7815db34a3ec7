import type { ReactNode } from 'react';
import type { AgentProfile } from '../../../src/core/definitions.js';

export function Logo(): ReactNode {
  return (
    <svg className="logo" viewBox="0 0 24 24" aria-hidden="true">
      <path d="M2 4h8v5h5v6h-5v5H2z" />
      <path d="M12 4h10v16H12v-3h5V7h-5z" opacity="0.5" />
    </svg>
  );
}

/** The total lines added and removed, such as "+12 −3". Renders nothing if both are zero. */
export function DiffStat({ of }: { of: readonly { added: number; removed: number }[] }): ReactNode {
  const sum = (key: 'added' | 'removed'): number => of.reduce((total, it) => total + it[key], 0);
  if (sum('added') + sum('removed') === 0) return null;
  return (
    <span className="lines">
      <span data-tone="success">+{sum('added')}</span>{' '}
      <span data-tone="danger">−{sum('removed')}</span>
    </span>
  );
}

/**
 * An agent's picture or initials. Only `data:` images are shown, so that an avatar cannot trigger a
 * request.
 */
export function Avatar({ agent: { avatar, title } }: { agent: AgentProfile }): ReactNode {
  if (avatar?.src?.startsWith('data:image/'))
    return <img className="avatar" src={avatar.src} alt="" />;
  const letters =
    avatar?.fallback ??
    title
      .split(/[\s_-]+/)
      .map((word) => [...word][0] ?? '')
      .join('');
  return (
    <span className="avatar" aria-hidden="true">
      {[...letters].slice(0, 2).join('').toUpperCase()}
    </span>
  );
}
