// Joins what each check has found into one verdict.
import {
  type CheckPlan,
  type CheckResult,
  type ChecksReport,
  type Findings,
  hasFailed,
  TEST_LISTS,
  type TestLists,
  unchecked,
  VERDICTS,
  type Verdict,
} from '../core/checks.js';

export interface Ran extends CheckResult {
  findings: Findings;
  /** What the user typed in place of allowing it. */
  instead?: string;
  /** What only the model is told after the output, such as where to find all of it. */
  note?: string;
}

export function reportOf(plan: CheckPlan, all: readonly Ran[]): ChecksReport {
  const { changedTests, changedCommands, uncovered, fingerprint } = plan;
  const files = {
    ...(changedTests.length > 0 && { changedTests }),
    ...(changedCommands.length > 0 && { changedCommands }),
  };
  const ran = all.filter(({ findings }) => !findings.isSetAside);
  if (ran.length === 0) return { ...unchecked(plan.reason), ...files };
  const verdicts = [
    ...ran.map(({ findings }) => findings.verdict),
    ...(uncovered ? ['unchecked'] : []),
  ];
  const verdict = VERDICTS.find((it) => verdicts.includes(it)) ?? 'unchecked';
  const reason = [...new Set(ran.flatMap(({ findings }) => findings.reason ?? []))].join(' ');
  return {
    status: statusOf(verdict, ran),
    verdict,
    ...(reason && { reason }),
    commands: ran.map(resultOf),
    ...testsIn(ran, changedTests),
    ...files,
    ...(uncovered && { uncovered }),
    ...(fingerprint && { fingerprint }),
  };
}

function resultOf(ran: Ran): CheckResult {
  const { findings, instead, note, output, hasFailuresFirst, ...result } = ran;
  return hasFailed(result) ? { ...result, output, hasFailuresFirst } : result;
}

function statusOf(verdict: Verdict, ran: readonly Ran[]): ChecksReport['status'] {
  if (verdict === 'passed') return verdict;
  const isOnlyDenied = verdict === 'could-not-run' && !ran.some(hasFailed);
  return verdict === 'unchecked' || isOnlyDenied ? 'not-run' : 'failed';
}

function testsIn(ran: readonly Ran[], changedTests: readonly string[]): TestLists {
  const lists: TestLists = {};
  for (const list of TEST_LISTS) {
    const tests = new Set(ran.flatMap(({ findings }) => findings[list] ?? []));
    if (tests.size > 0) lists[list] = [...tests];
  }
  // Of several checks, one proof is enough.
  const { proven = [], passEitherWay = [], ...others } = lists;
  // A check that names no tests lists their files. It may be a type check that never runs them, so
  // that counts only if no other check disagrees.
  const isDoubted = (entry: string): boolean =>
    changedTests.includes(entry) && ran.some((it) => !it.findings.passEitherWay?.includes(entry));
  const idle = passEitherWay.filter((it) => !proven.includes(it) && !isDoubted(it));
  return {
    ...others,
    ...(proven.length > 0 && { proven }),
    ...(idle.length > 0 && { passEitherWay: idle }),
  };
}
