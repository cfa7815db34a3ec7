import { memo, type ReactNode } from 'react';
import { printable } from '../../../src/core/printable.js';
import type { StepPart } from '../../../src/react/index.js';
import { ChangedLines } from '../git/diff-table.js';
import { Scroller } from '../text/code.js';
import { Fold } from '../ui/fold.js';
import { Spinner } from '../ui/states.js';
import { kindOf, subjectOfStep } from './groups.js';

const LIVE_LINES = 8;

/** One call. With `isLive`, the end of its output shows while it runs. */
export const Step = memo(function Step({
  step,
  isOpen,
  isLive,
}: {
  step: StepPart;
  isOpen?: boolean;
  isLive?: boolean;
}): ReactNode {
  const { name, input, output, diff } = step;
  const kind = kindOf(step);
  const subject = subjectOfStep(step);
  const isCommand = typeof input.command === 'string';
  const asked = inputBeyondTitle(step);
  const shown = isLive ? output.trimEnd().split('\n').slice(-LIVE_LINES).join('\n') : output;
  const title = (
    <>
      {kind === 'other' && <span className="clipped">{name}</span>}
      <code className="clipped">{printable(isCommand ? `$ ${subject}` : subject)}</code>
      <StepState step={step} />
    </>
  );
  return (
    <Fold className="step" title={title} isOpen={isOpen || isLive}>
      {() => (
        <>
          {asked && !isLive && <Scroller className="output">{printable(asked)}</Scroller>}
          {diff ? (
            <ChangedLines patch={diff} path={subject} />
          ) : (
            shown && <Scroller className="output">{printable(shown)}</Scroller>
          )}
        </>
      )}
    </Fold>
  );
});

function inputBeyondTitle(step: StepPart): string | undefined {
  const { input } = step;
  const subject = subjectOfStep(step);
  if (typeof input.command === 'string') return subject.length > 60 ? subject : undefined;
  if (typeof input.code === 'string') return input.code;
  return kindOf(step) === 'other' ? JSON.stringify(input, null, 2) : undefined;
}

export function StepState({ step: { status, summary } }: { step: StepPart }): ReactNode {
  if (status === 'running') return <Spinner />;
  return (
    <span className="aside clipped" data-tone={status === 'failed' ? 'danger' : undefined}>
      {summary ?? (status === 'done' ? '' : status)}
    </span>
  );
}
