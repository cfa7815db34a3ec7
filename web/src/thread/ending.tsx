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
import { Scroller } from '../text/code.js';
import { CopyButton } from '../ui/buttons.js';
import { Problem } from '../ui/states.js';
import { Note } from './note.js';

export interface Offers {
  retry(): void;
  /** Moves the waiting messages back into the draft. */
  takeBack(): void;
  /** Asks the agent to carry out the plan. Set only after a run in Plan mode. */
  carryOut?(): void;
}

export function Ending({
  ending,
  checks,
  text,
  offers,
}: {
  ending: RunFinished;
  checks?: ChecksReport;
  text: string;
  offers?: Offers;
}): ReactNode {
  const { status, error, usage } = ending;
  return (
    <>
      {checks && <Checks report={checks} />}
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

const LOOKS = {
  good: [CircleCheck, 'success'],
  bad: [CircleX, 'danger'],
  doubtful: [CircleDashed, 'muted'],
  plain: [CircleDashed, 'muted'],
} as const;

function Checks({ report }: { report: ChecksReport }): ReactNode {
  const { commands = [], isCarriedOver } = report;
  const headline = headlineOf(report);
  const [Icon, tone] = LOOKS[headline.weight];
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
            <Scroller key={`${folder} ${command}`} className="output">
              {printable(output)}
            </Scroller>
          ),
      )}
      {remarksOn(report).map((remark) => {
        const kind = remark.weight === 'bad' || remark.weight === 'doubtful' ? 'warning' : 'status';
        return <Note key={remark.text} note={{ kind, text: remarkAsText(remark) }} />;
      })}
    </div>
  );
}
