import { ArrowDown } from 'lucide-react';
import { memo, type ReactNode } from 'react';
import type { AssistantMessage, UseChat, UserMessage } from '../../../src/react/index.js';
import { Scroller } from '../text/code.js';
import { IconButton } from '../ui/buttons.js';
import { Fold, Latest } from '../ui/fold.js';
import { Spinner } from '../ui/states.js';
import { Parts } from './activity.js';
import { Approval } from './approval.js';
import { Ending, type Offers } from './ending.js';
import { useFollowing } from './following.js';

const LONG = 2_000;

/** The messages of a thread. `actions` is undefined if the thread belongs to another user. */
export function Conversation({ chat, offers }: { chat: UseChat; offers?: Offers }): ReactNode {
  const { messages, status, approvals, doing } = chat;
  const { attach, isBehind, catchUp } = useFollowing(
    messages.findLast(({ role }) => role === 'user')?.id,
  );
  const last = messages.findLast(({ role }) => role === 'assistant');
  return (
    <div className="conversation">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls */}
      <section className="scroll" ref={attach} aria-label="Conversation" tabIndex={0}>
        <div className="column">
          <Latest items={messages.filter((it) => it.role !== 'user' || !it.isWaiting)} step={20}>
            {(it) =>
              it.role === 'user' ? (
                <Request key={it.id} message={it} />
              ) : (
                <Response
                  key={it.id}
                  message={it}
                  offers={it === last && status === 'idle' ? offers : undefined}
                />
              )
            }
          </Latest>
          {approvals.map((it) => (
            <Approval key={it.id} approval={it} onAnswer={offers && chat.approve} />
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
                <Request
                  key={it.id}
                  message={it}
                  onEdit={status === 'idle' ? offers?.takeBack : undefined}
                />
              ),
          )}
        </div>
      </section>
      {isBehind && (
        <IconButton
          label="Go to the latest"
          icon={ArrowDown}
          className="catch-up"
          onClick={catchUp}
        />
      )}
    </div>
  );
}

const Request = memo(function Request({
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
        <Fold title="The whole message">
          {() => <Scroller className="output">{text}</Scroller>}
        </Fold>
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

const Response = memo(function Response({
  message: { parts, ending, checks, text },
  offers,
}: {
  message: AssistantMessage;
  offers?: Offers;
}): ReactNode {
  return (
    <article className="response" aria-label="Response">
      <Parts parts={parts} />
      {ending && <Ending ending={ending} checks={checks} text={text} offers={offers} />}
    </article>
  );
});
