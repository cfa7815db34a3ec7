// Runs and judges one of the planned checks, as the call that the gate has passed.
import { writeFileSync } from 'node:fs';
import { type Findings, TEST_LISTS } from '../../core/checks.js';
import { preview } from '../../core/clip.js';
import type { ProjectResult } from '../../core/project.js';
import { textResult } from '../../core/tool-result.js';
import type { CallContext } from '../project-tool.js';
import type { CheckCall } from './check-runner.js';
import type { Checks } from './checks.js';
import { testsThat } from './compare.js';
import { describeFailure } from './describe-failure.js';
import { judge } from './judge.js';
import { type CheckParts, type Judgement, trialOf } from './trial.js';

/** Of each list of tests. */
const MAX_TESTS = 1_000;

export async function runCheck(
  parts: CheckParts,
  call: CheckCall,
  context: CallContext,
): Promise<ProjectResult> {
  const { checks, commands } = parts;
  const judgement = await judgeWhole(parts, call, context);
  const { run, verdict } = judgement;
  const findings = findingsOf(judgement);
  if (isUseless(checks, call, judgement)) findings.isSetAside = true;
  await checks.sightings.noteFindings(call, findings);

  const save = (text: string): string => {
    const file = commands.scratchFile();
    writeFileSync(file, text);
    return file;
  };
  const isFine = verdict === 'passed' || verdict === 'unchecked';
  const exitCode = isFine ? 0 : (run.exitCode ?? null);
  const limit = `Stopped at its limit of ${call.timeoutSeconds} s. The user can set checkTimeout.`;
  const text = [describeFailure(judgement, save), exitCode === null && limit].filter(Boolean);
  return {
    ...textResult(text.join('\n')),
    display: { summary: verdict, exitCode, ...(exitCode === null && { outcome: 'timed-out' }) },
    data: findings,
  };
}

/** A step that failed before the change too, such as a linter, must not hide the tests after it. */
async function judgeWhole(
  parts: CheckParts,
  call: CheckCall,
  context: CallContext,
): Promise<Judgement> {
  const whole = await judge(await trialOf(parts, call, context));
  const command = parts.checks.planned(call)?.testsAlone;
  const { verdict, run } = whole;
  const isStuck =
    verdict === 'still-failing' || (verdict === 'could-not-run' && run.exitCode !== undefined);
  const isHidden = isStuck && run.tests.every(({ name }) => !name);
  if (!command || !isHidden) return whole;
  const tests = await judge(await trialOf(parts, { ...call, command }, context));
  if (tests.verdict === 'regressed' || tests.verdict === 'weakened') return tests;
  if (tests.verdict !== 'passed') return tests.verdict === 'still-failing' ? tests : whole;
  const reason =
    'Its tests pass when run by themselves. The whole command fails, as it did before.';
  return { ...tests, ...whole, reason };
}

/** Whether a check says nothing here, with or without the change, while another one does. */
function isUseless(checks: Checks, call: CheckCall, { verdict, run }: Judgement): boolean {
  const { isNamed, isIndirect } = checks.planned(call) ?? {};
  const { checks: all, undetected } = checks.change;
  if (isNamed) return verdict === 'unchecked' && undetected.length === 0 && all.length > 1;
  // The change may be why it takes too long.
  if (run.exitCode === undefined || verdict === 'passed') return false;
  const passesNone = verdict === 'still-failing' && testsThat('passed', run).length === 0;
  const cannotRun = verdict === 'could-not-run' || verdict === 'unchecked';
  if (isIndirect) return (passesNone || cannotRun) && all.some((it) => !it.isIndirect);
  const loadsNone = passesNone && run.tests.length > 0 && run.tests.every(({ name }) => !name);
  const isReplaced = all.some(
    (it) => it.isNamed && it.folder === call.folder && checks.sightings.hasPassed(it),
  );
  return (cannotRun || loadsNone) && isReplaced;
}

function findingsOf(judgement: Judgement): Findings {
  const { verdict, reason, isByExitCode, isSeen } = judgement;
  const findings: Findings = {
    verdict,
    ...(reason && { reason }),
    ...(isByExitCode && { isByExitCode }),
    ...(isSeen && { isSeen }),
  };
  for (const list of TEST_LISTS) {
    const tests = judgement[list]?.slice(0, MAX_TESTS) ?? [];
    if (tests.length > 0) findings[list] = tests.map((id) => preview(id, 300));
  }
  return findings;
}
