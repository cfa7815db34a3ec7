// How a run ended.
import { CircleCheck, CircleDashed, CircleX, Play, RotateCcw } from 'lucide-react';
import type { ReactNode } from 'react';
import { type ChecksReport, isUnproven, WHY_NONE } from '../../../src/core/checks.js';
import type { RunFinished } from '../../../src/core/events.js';
import { UNCHECKED } from '../../../src/core/outcome.js';
import { printable } from '../../../src/core/printable.js';
import { spending } from '../format.js';
import { Scroller } from '../text/code.js';
import { CopyButton } from '../ui/buttons.js';
import { Problem } from '../ui/states.js';
import { Note } from './note.js';

export interface Offers {
  retry(): void;
  /** Moves the messages that wait back into the draft. */
  takeBack(): void;
  /** For a plan. */
  carryOut?(): void;
}

export function Ending({
  ending,
  text,
  offers,
}: {
  ending: RunFinished;
  text: string;
  offers?: Offers;
}): ReactNode {
  const { status, error, checks, usage } = ending;
  return (
    <>
      <Checks report={checks} />
      {status !== 'stopped' && <Problem>{error && printable(error.message)}</Problem>}
      <div className="ending">
        {status === 'completed' && offers?.carryOut && (
          <button type="button" className="button primary" onClick={offers.carryOut}>
            <Play />
            Carry out this plan
          </button>
        )}
        {text && <CopyButton text={text} label="Copy response" />}
        {offers && (
          <button type="button" className="button quiet" onClick={offers.retry}>
            <RotateCcw />
            Retry
          </button>
        )}
        <span>
          {[status === 'stopped' && 'Stopped', usage.inputTokens > 0 && spending(usage)]
            .filter(Boolean)
            .join(' · ')}
        </span>
      </div>
    </>
  );
}

function Checks({ report }: { report: ChecksReport }): ReactNode {
  const { status, reason, commands = [], changedTests, changedCommands } = report;
  if (reason === WHY_NONE.unchanged || reason === UNCHECKED.reason) return null;
  const [Icon, tone] = isUnproven(report)
    ? [CircleX, 'danger']
    : status === 'passed'
      ? [CircleCheck, 'success']
      : [CircleDashed, 'muted'];
  return (
    <div className="checks">
      <p className="verdict">
        <strong data-tone={tone}>
          <Icon />
          Checks {status.replace('-', ' ')}
        </strong>
        {commands.map(({ command, folder, outcome }) => (
          <span key={`${folder} ${command}`}>
            <code>{command}</code>
            {folder !== '.' && ` in ${folder}`}
            {status !== 'passed' && ` ${outcome.replace('-', ' ')}`}
          </span>
        ))}
        {reason && <span>{reason.replaceAll('`', '')}</span>}
      </p>
      {commands.map(
        ({ command, folder, output }) =>
          output && (
            <Scroller key={`${folder} ${command}`} className="output">
              {printable(output)}
            </Scroller>
          ),
      )}
      {changedTests && (
        <Note
          note={{ kind: 'warning', text: `The run changed tests: ${changedTests.join(', ')}` }}
        />
      )}
      {changedCommands && (
        <Note
          note={{
            kind: 'warning',
            text: `The run changed what the checks do: ${changedCommands.join(', ')}`,
          }}
        />
      )}
    </div>
  );
}
