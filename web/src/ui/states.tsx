// Loading, empty and error states.
import { CircleAlert, LoaderCircle } from 'lucide-react';
import { Component, type ReactNode } from 'react';

export function Spinner(): ReactNode {
  return <LoaderCircle />;
}

export function Loading(): ReactNode {
  return (
    <p className="loading">
      <Spinner /> Loading…
    </p>
  );
}

export function ErrorMessage({ children }: { children?: ReactNode }): ReactNode {
  if (!children) return null;
  return (
    <div className="problem" role="alert">
      <CircleAlert />
      <div>{children}</div>
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/**
 * Catches rendering errors. The usual cause is a server upgrade that removed a script that this
 * page loads lazily.
 */
export class ErrorBoundary extends Component<
  { children: ReactNode; fallback?: ReactNode },
  { hasFailed: boolean }
> {
  override state = { hasFailed: false };

  static getDerivedStateFromError(): { hasFailed: boolean } {
    return { hasFailed: true };
  }

  override render(): ReactNode {
    if (!this.state.hasFailed) return this.props.children;
    return (
      this.props.fallback ?? (
        <Empty title="This page could not be drawn">
          <p>Your threads and your draft are safe.</p>
          <button type="button" className="button" onClick={() => location.reload()}>
            Reload
          </button>
        </Empty>
      )
    );
  }
}
