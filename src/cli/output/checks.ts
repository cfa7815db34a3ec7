import { type CheckResult, type ChecksReport, hasFailed, WHY_NONE } from '../../core/checks.js';
import {
  headlineOf,
  noteOn,
  reasonFor,
  remarkAsText,
  remarksOn,
  type Weight,
} from '../../core/describe-verdict.js';
import { type Line, stderr } from './terminal.js';

/** `doubts` leaves out a plain pass, and a run that called for no check. */
export type Detail = 'all' | 'doubts';

/** How much of a failure's output is shown. */
const MAX_LINES = 12;
const LINE_LENGTH = 200;

/** From this line on, it is `run_command` that speaks, and to the model. */
export const FOR_THE_MODEL = /^(Exit code \d+( from .*)?|Stopped at its limit of \d+ s)\./;
/** The file is for the model, and goes when Tenon exits. */
const WHOLE_OUTPUT = /^The whole output is in /;

const TONES: Record<Weight, Line[1]> = {
  good: 'green',
  bad: 'red',
  doubtful: 'yellow',
  plain: 'dim',
};

export function reportChecks(report: ChecksReport, detail: Detail): void {
  const { reason, commands = [] } = report;
  const isPlain =
    headlineOf(report).weight !== 'bad' &&
    remarksOn(report).length === 0 &&
    reason !== WHY_NONE.undetected &&
    !commands.some(({ isNamed }) => isNamed);
  if (detail === 'doubts' && isPlain) return;
  for (const [text, tone] of describeChecks(report)) stderr.line(text, tone);
}

/** Nothing for a run that changed nothing, such as the answer to a question. */
export function describeChecks(report: ChecksReport): Line[] {
  const { reason, commands = [], isCarriedOver } = report;
  if (reason === WHY_NONE.unchanged) return [];
  // The user has read the rest before.
  const remarks = remarksOn(report).filter(({ weight }) => !isCarriedOver || weight === 'bad');
  const isNamedInFull = report.verdict === 'still-failing' && report.oldFailures && !reason;
  const hasOutput = !isCarriedOver && !isNamedInFull;
  return [
    ...(hasOutput ? commands.flatMap(describeOutput) : []),
    describeVerdict(report),
    ...remarks.map((it): Line => [remarkAsText(it), TONES[it.weight]]),
  ];
}

export function describeCheck({
  command,
  folder,
}: Pick<CheckResult, 'command' | 'folder'>): string {
  return folder === '.' ? command : `${command} in ${folder}`;
}

function describeVerdict(report: ChecksReport): Line {
  const { text, weight } = headlineOf(report);
  const failuresFirst = [...(report.commands ?? [])].sort(
    (a, b) => Number(hasFailed(b)) - Number(hasFailed(a)),
  );
  const each = failuresFirst.map((it) => {
    const note = noteOn(it, report);
    return describeCheck(it) + (note && ` (${note})`);
  });
  const verdict = text + (each.length > 0 ? `: ${each.join(', ')}` : '');
  return [[verdict, reasonFor(report)].filter(Boolean).join('. '), TONES[weight]];
}

/** The start of an output that has its failures first. Of any other, the end, where it sums up. */
function describeOutput(check: CheckResult): Line[] {
  const all = check.output?.split('\n').filter((line) => line.trim()) ?? [];
  const end = all.findLastIndex((line) => FOR_THE_MODEL.test(line) || WHOLE_OUTPUT.test(line));
  const lines = end < 0 ? all : all.slice(0, end);
  if (lines.length === 0) return [];
  const isSorted = WHOLE_OUTPUT.test(all[end] ?? '');
  const shown = isSorted ? lines.slice(0, MAX_LINES) : lines.slice(-MAX_LINES);
  return [
    [`${describeCheck(check)} ${isSorted ? 'reported' : 'ended with'}:`, 'dim'],
    ...shown.map((line): Line => [`  │ ${shortened(line)}`, 'dim']),
  ];
}

function shortened(line: string): string {
  return line.length > LINE_LENGTH ? `${line.slice(0, LINE_LENGTH)}…` : line;
}
