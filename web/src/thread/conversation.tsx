import { ArrowDown } from 'lucide-react';
import { memo, type ReactNode } from 'react';
import type { AssistantMessage, UseChat, UserMessage } from '../../../src/react/index.js';
import { ScrollablePre } from '../text/code.js';
import { IconButton } from '../ui/buttons.js';
import { Collapsible, PagedList } from '../ui/collapsible.js';
import { Spinner } from '../ui/states.js';
import { Approval } from './approval.js';
import { Ending, type ThreadActions } from './ending.js';
import { Parts } from './parts.js';
import { useStickToBottom } from './stick-to-bottom.js';

const LONG = 2_000;

/** The messages of a thread. `actions` is undefined if the thread belongs to another user. */
export function Conversation({
  chat,
  actions,
  canAllow,
}: {
  chat: UseChat;
  actions?: ThreadActions;
  canAllow: boolean;
}): ReactNode {
  const { messages, status, approvals, doing } = chat;
  const { attach, isScrolledUp, scrollToBottom } = useStickToBottom(
    messages.findLast(({ role }) => role === 'user')?.id,
  );
  const last = messages.findLast((it) => it.role === 'assistant');
  // Under a compaction, Retry would look as if it repeated that, but send the last message again.
  const hasActions = status === 'idle' && last?.agent !== 'compact';
  return (
    <div className="conversation">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls */}
      <section className="scroll" ref={attach} aria-label="Conversation" tabIndex={0}>
        <div className="column">
          <PagedList
            items={messages.filter((it) => it.role !== 'user' || !it.isWaiting)}
            pageSize={20}
          >
            {(it) =>
              it.role === 'user' ? (
                <UserMessageView key={it.id} message={it} />
              ) : (
                <AssistantMessageView
                  key={it.id}
                  message={it}
                  actions={it === last && hasActions ? actions : undefined}
                />
              )
            }
          </PagedList>
          {approvals.map((it) => (
            <Approval
              key={it.id}
              approval={it}
              onAnswer={actions && chat.approve}
              canAllow={canAllow}
            />
          ))}
          <p className="working" role="status">
            {status === 'running' ? (
              <>
                <Spinner />
                {doing ?? 'Working…'}
              </>
            ) : (
              <span className="unseen">
                {status === 'asking' ? 'The run needs your answer.' : 'The run has ended.'}
              </span>
            )}
          </p>
          {messages.map(
            (it) =>
              it.role === 'user' &&
              it.isWaiting && (
                <UserMessageView
                  key={it.id}
                  message={it}
                  onEdit={status === 'idle' ? actions?.withdraw : undefined}
                />
              ),
          )}
        </div>
      </section>
      {isScrolledUp && (
        <IconButton
          label="Go to the latest"
          icon={ArrowDown}
          className="catch-up"
          onClick={scrollToBottom}
        />
      )}
    </div>
  );
}

const UserMessageView = memo(function UserMessageView({
  message: { text, images, isWaiting },
  onEdit,
}: {
  message: UserMessage;
  onEdit?(): void;
}): ReactNode {
  return (
    <article className="request" aria-label="Message" data-waiting={isWaiting}>
      {images.map(({ mediaType, data }, n) => (
        <img key={n} src={`data:${mediaType};base64,${data}`} alt={`Attachment ${n + 1}`} />
      ))}
      {text && (
        <p className="verbatim">{text.length > LONG ? `${text.slice(0, LONG / 2)}…` : text}</p>
      )}
      {text.length > LONG && (
        <Collapsible title="The whole message">
          {() => <ScrollablePre className="output">{text}</ScrollablePre>}
        </Collapsible>
      )}
      {isWaiting && <p className="hint">The agent has not seen this yet</p>}
      {onEdit && (
        <button type="button" className="button" onClick={onEdit}>
          Take back
        </button>
      )}
    </article>
  );
});

const AssistantMessageView = memo(function AssistantMessageView({
  message: { parts, ending, checks, text },
  actions,
}: {
  message: AssistantMessage;
  actions?: ThreadActions;
}): ReactNode {
  return (
    <article className="response" aria-label="Response">
      <Parts parts={parts} />
      {ending && <Ending ending={ending} checks={checks} text={text} actions={actions} />}
    </article>
  );
});
