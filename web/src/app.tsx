import { lazy, type ReactNode, Suspense, useState } from 'react';
import { useRoute } from 'wouter';
import { useIsConnected, useIsSignedIn } from './session.js';
import { Sidebar } from './sidebar.js';
import { SignIn } from './sign-in.js';
import { ThreadPage } from './thread/thread-page.js';
import { Boundary, Loading } from './ui/states.js';

const Settings = lazy(() =>
  import('./settings/settings.js').then((it) => ({ default: it.Settings })),
);

export function App({ linkProblem }: { linkProblem?: string }): ReactNode {
  return <Boundary>{useIsSignedIn() ? <Shell /> : <SignIn problem={linkProblem} />}</Boundary>;
}

function Shell(): ReactNode {
  const [isSettings, settings] = useRoute('/settings/:section?');
  const [, thread] = useRoute('/threads/:id');
  // On a phone, the list takes the place of the page.
  const [showsList, setShowsList] = useState(false);
  const onMenu = (): void => setShowsList(true);
  return (
    <div className="shell" data-shows={showsList ? 'list' : 'page'}>
      <div
        className="drawer"
        {...(showsList && { role: 'dialog', 'aria-modal': true, 'aria-label': 'Threads' })}
      >
        <Sidebar current={thread?.id} onLeave={() => setShowsList(false)} />
      </div>
      <main>
        <div role="status">
          {!useIsConnected() && (
            <p className="banner">
              The connection is lost. Runs go on, and this page will catch up.
            </p>
          )}
        </div>
        <Suspense fallback={<Loading />}>
          {isSettings ? (
            <Settings section={settings.section} onMenu={onMenu} />
          ) : (
            <ThreadPage id={thread?.id} onMenu={onMenu} />
          )}
        </Suspense>
      </main>
    </div>
  );
}
