// The end of a run: its verdict, error and cost, and the buttons for what to do next.
import { CircleCheck, CircleDashed, CircleX, Play, RotateCcw } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChecksReport } from '../../../src/core/checks.js';
import {
  headlineOf,
  noteOn,
  reasonFor,
  remarkAsText,
  remarksOn,
} from '../../../src/core/describe-verdict.js';
import type { RunFinished } from '../../../src/core/events.js';
import { printable } from '../../../src/core/printable.js';
import { spending } from '../format.js';
import { ScrollablePre } from '../text/code.js';
import { CopyButton } from '../ui/buttons.js';
import { ErrorMessage } from '../ui/states.js';
import { Note } from './note.js';

export interface ThreadActions {
  retry(): void;
  /** Moves the waiting messages back into the draft. */
  withdraw(): void;
  /** Asks the agent to carry out the plan. Set only after a run in Plan mode. */
  carryOut?(): void;
}

export function Ending({
  ending,
  checks,
  text,
  actions,
}: {
  ending: RunFinished;
  checks?: ChecksReport;
  text: string;
  actions?: ThreadActions;
}): ReactNode {
  const { status, error, usage } = ending;
  return (
    <>
      {checks && <Checks report={checks} />}
      {status !== 'stopped' && <ErrorMessage>{error && printable(error.message)}</ErrorMessage>}
      <div className="ending">
        {status === 'completed' && actions?.carryOut && (
          <button type="button" className="button primary" onClick={actions.carryOut}>
            <Play />
            Carry out this plan
          </button>
        )}
        {text && <CopyButton text={text} label="Copy response" />}
        {actions && (
          <button type="button" className="button quiet" onClick={actions.retry}>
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

const VERDICT_STYLES = {
  good: [CircleCheck, 'success'],
  bad: [CircleX, 'danger'],
  doubtful: [CircleDashed, 'muted'],
  plain: [CircleDashed, 'muted'],
} as const;

function Checks({ report }: { report: ChecksReport }): ReactNode {
  const { commands = [], isCarriedOver } = report;
  const headline = headlineOf(report);
  const [Icon, tone] = VERDICT_STYLES[headline.weight];
  return (
    <div className="checks">
      <p className="verdict">
        <strong data-tone={tone}>
          <Icon />
          {headline.text}
        </strong>
        {commands.map((check) => (
          <span key={`${check.folder} ${check.command}`}>
            <code>{check.command}</code>
            {check.folder !== '.' && ` in ${check.folder}`} {noteOn(check, report)}
          </span>
        ))}
        {reasonFor(report) && <span>{reasonFor(report).replaceAll('`', '')}</span>}
      </p>
      {commands.map(
        ({ command, folder, output }) =>
          output &&
          !isCarriedOver && (
            <ScrollablePre key={`${folder} ${command}`} className="output">
              {printable(output)}
            </ScrollablePre>
          ),
      )}
      {remarksOn(report).map((remark) => {
        const kind = remark.weight === 'bad' || remark.weight === 'doubtful' ? 'warning' : 'status';
        return <Note key={remark.text} note={{ kind, text: remarkAsText(remark) }} />;
      })}
    </div>
  );
}
