import { type CheckResult, type ChecksReport, isUnproven } from '../../core/checks.js';
import { stderr, type Tone } from './terminal.js';

/** `doubts` leaves out a plain pass, and a run that had nothing to check. */
export type Detail = 'all' | 'doubts';

export function reportChecks(report: ChecksReport, detail: Detail): void {
  const hasDoubts = isUnproven(report) || report.changedCommands || report.changedTests;
  if (detail === 'doubts' && !hasDoubts) return;
  for (const [text, tone] of describeChecks(report)) stderr.line(text, tone);
}

export function describeChecks(report: ChecksReport): [text: string, tone: Tone][] {
  const { status, reason = '', commands = [], changedTests, changedCommands } = report;
  const ran = commands.map((it) => {
    return describeCheck(it) + (it.outcome === 'passed' ? '' : ` (${describeOutcome(it)})`);
  });
  const verdict = status === 'not-run' ? `Checks not run. ${reason}` : `Checks ${status}:`;
  const tone = isUnproven(report) ? 'red' : status === 'passed' ? 'green' : 'dim';
  const lines: [string, Tone][] = [[`${verdict} ${ran.join(', ')}`.trimEnd(), tone]];
  if (changedTests) lines.push([`The run changed tests: ${changedTests.join(', ')}`, 'yellow']);
  if (changedCommands) {
    lines.push([`The run changed what the checks do: ${changedCommands.join(', ')}`, 'yellow']);
  }
  return lines;
}

export function describeCheck({
  command,
  folder,
}: Pick<CheckResult, 'command' | 'folder'>): string {
  return folder === '.' ? command : `${command} in ${folder}`;
}

export function describeOutcome({ outcome, exitCode }: CheckResult): string {
  return outcome === 'failed' ? `exit ${exitCode}` : outcome.replace('-', ' ');
}
