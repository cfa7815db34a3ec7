import { type ReactNode, useEffect } from 'react';
import { createRoot } from 'react-dom/client';
import { useChat } from 'tenon/react';

function Chat(): ReactNode {
  const { threadId, messages, status, error, approvals, send, stop, approve, reset } = useChat({
    url: '/chat',
    threadId: location.hash.slice(1) || undefined,
  });
  // With the thread in the address, a reload loses nothing.
  useEffect(() => history.replaceState(null, '', `#${threadId ?? ''}`), [threadId]);

  return (
    <form action={(data) => void send(String(data.get('text')))}>
      {messages.map(({ id, role, text }) => (
        <p key={id}>
          <b>{role}:</b> {text}
        </p>
      ))}
      {approvals.map(({ id, request }) => (
        <p key={id}>
          {request.subject}
          <button type="button" onClick={() => approve(id, { decision: 'allow' })}>
            Allow
          </button>
          <button type="button" onClick={() => approve(id, { decision: 'deny' })}>
            Deny
          </button>
        </p>
      ))}
      {error && <p role="alert">{error.message}</p>}
      <input name="text" aria-label="Message" placeholder="Order 17 of A-17" required />
      {status === 'running' && (
        <button type="button" onClick={stop}>
          Stop
        </button>
      )}
      <button type="button" onClick={reset}>
        New chat
      </button>
    </form>
  );
}

createRoot(document.getElementById('app') as HTMLElement).render(<Chat />);
