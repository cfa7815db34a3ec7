import { type CheckResult, type ChecksReport, isUnproven, WHY_NONE } from '../../core/checks.js';
import { type Line, stderr } from './terminal.js';

/** `doubts` leaves out a plain pass, and a run that called for no check. */
export type Detail = 'all' | 'doubts';

/** How much of a failure's output is shown. Test runners sum up at the end. */
const LAST_LINES = 12;
const LINE_LENGTH = 200;

/** From this line on, it is `run_command` that speaks, and to the model. */
export const FOR_THE_MODEL = /^(Exit code \d+|Stopped at its limit of \d+ s)\./;

export function reportChecks(report: ChecksReport, detail: Detail): void {
  const { reason, changedCommands, changedTests } = report;
  const hasDoubts =
    isUnproven(report) || reason === WHY_NONE.undetected || changedCommands || changedTests;
  if (detail === 'doubts' && !hasDoubts) return;
  for (const [text, tone] of describeChecks(report)) stderr.line(text, tone);
}

/** Nothing for a run that changed nothing, such as the answer to a question. */
export function describeChecks(report: ChecksReport): Line[] {
  const { reason, commands = [], changedTests, changedCommands } = report;
  if (reason === WHY_NONE.unchanged) return [];
  const caveat = (what: string, files?: string[]): Line[] =>
    files ? [[`The run changed ${what}: ${files.join(', ')}`, 'yellow']] : [];
  return [
    ...commands.flatMap(describeOutput),
    describeVerdict(report),
    ...caveat('tests', changedTests),
    ...caveat('what the checks do', changedCommands),
  ];
}

export function describeCheck({
  command,
  folder,
}: Pick<CheckResult, 'command' | 'folder'>): string {
  return folder === '.' ? command : `${command} in ${folder}`;
}

export function describeOutcome({ outcome, exitCode }: CheckResult): string {
  if (outcome !== 'failed') return outcome.replace('-', ' ');
  return exitCode === undefined ? 'could not start' : `exit ${exitCode}`;
}

function describeVerdict(report: ChecksReport): Line {
  const { status, reason, commands = [] } = report;
  const each = commands.map((it) => {
    return describeCheck(it) + (status === 'passed' ? '' : ` (${describeOutcome(it)})`);
  });
  const list = each.length > 0 ? `: ${each.join(', ')}` : '';
  const verdict = `Checks ${status.replace('-', ' ')}${list}`;
  const tone = isUnproven(report) ? 'red' : status === 'passed' ? 'green' : 'dim';
  return [reason ? `${verdict}. ${reason}` : verdict, tone];
}

function describeOutput(check: CheckResult): Line[] {
  const all = check.output?.split('\n').filter((line) => line.trim()) ?? [];
  const end = all.findLastIndex((line) => FOR_THE_MODEL.test(line));
  const lines = end < 0 ? all : all.slice(0, end);
  if (lines.length === 0) return [];
  return [
    [`${describeCheck(check)} ended with:`, 'dim'],
    ...lines.slice(-LAST_LINES).map((line): Line => [`  │ ${line.slice(0, LINE_LENGTH)}`, 'dim']),
  ];
}
