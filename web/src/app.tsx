import { type ReactNode, useState } from 'react';
import { flushSync } from 'react-dom';
import { useRoute } from 'wouter';
import { useIsConnected, useIsSignedIn } from './session.js';
import { Settings } from './settings/settings.js';
import { Sidebar } from './sidebar.js';
import { SignIn } from './sign-in.js';
import { ThreadPage } from './thread/thread-page.js';
import { ErrorBoundary } from './ui/states.js';

export function App({ linkProblem }: { linkProblem?: string }): ReactNode {
  return (
    <ErrorBoundary>{useIsSignedIn() ? <Shell /> : <SignIn problem={linkProblem} />}</ErrorBoundary>
  );
}

function Shell(): ReactNode {
  const [isSettings, settings] = useRoute('/settings/:section?');
  const [, thread] = useRoute('/threads/:id');
  // On a phone, the thread list replaces the page.
  const [showsList, setShowsList] = useState(false);
  const onMenu = (): void => {
    flushSync(() => setShowsList(true));
    document.querySelector<HTMLElement>('.brand button')?.focus();
  };
  const onLeave = (): void => {
    flushSync(() => setShowsList(false));
    if (showsList) document.querySelector<HTMLElement>('.top-bar .phone-only')?.focus();
  };
  return (
    <div className="shell" data-shows={showsList ? 'list' : 'page'}>
      <div
        className="drawer"
        {...(showsList && {
          role: 'dialog',
          'aria-modal': true,
          'aria-label': 'Threads',
          onKeyDown: ({ key }) => key === 'Escape' && onLeave(),
        })}
      >
        <Sidebar current={thread?.id} onLeave={onLeave} />
      </div>
      <main>
        <div role="status">
          {!useIsConnected() && (
            <p className="banner">
              The connection is lost. Runs go on, and this page will catch up.
            </p>
          )}
        </div>
        {isSettings ? (
          <Settings section={settings.section} onMenu={onMenu} />
        ) : (
          <ThreadPage id={thread?.id} onMenu={onMenu} />
        )}
      </main>
    </div>
  );
}
