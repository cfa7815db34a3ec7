import type { ApprovalAnswer } from '../../core/approval.js';
import { messageOf } from '../../core/errors.js';
import type { CallHooks } from '../../core/project.js';
import type { Access } from '../project-tool.js';
import { judgeFile } from './file-access.js';
import { ALLOW, deny, mayChangeNothing, type Situation, type Verdict } from './verdict.js';

interface Caller {
  /** The caller gives up the right to change anything, whatever the policy allows. */
  readOnly: boolean;
  approve: CallHooks['approve'];
}

/** The one permission check, which every call passes. */
export interface Gate {
  /** The refusal, written for the model, or undefined to go ahead. Rejects only if `approve` does. */
  check(accesses: Access[], caller: Caller): Promise<string | undefined>;
}

export function createGate(setting: Omit<Situation, 'readOnly'>): Gate {
  return {
    async check(accesses, { readOnly, approve }) {
      const situation = { ...setting, readOnly };
      const verdicts = await Promise.all(accesses.map((access) => decide(access, situation)));
      // Nobody is asked about a call that would be refused anyway.
      const denial = verdicts.find((verdict) => verdict.decision === 'deny');
      if (denial) return `Refused. ${denial.reason}`;

      for (const verdict of verdicts) {
        if (verdict.decision !== 'ask') continue;
        const answer = await approve(verdict.request);
        if (answer.decision !== 'allow') return refusal(verdict, answer);
      }
      return undefined;
    },
  };
}

/** Looks at the files, but changes nothing and asks nobody. A guard that throws denies. */
async function decide(access: Access, situation: Situation): Promise<Verdict> {
  try {
    if (access.kind !== 'command') return judgeFile(access.kind, access.path, situation);
    const { permissions, deny: denyRules } = situation.policy;
    const isUnlimited = permissions === 'full' && denyRules.length === 0;
    if (isUnlimited && !mayChangeNothing(situation)) return ALLOW;
    // The shell parser loads only when a command has to be understood.
    const { judgeCommand } = await import('./command-access.js');
    return await judgeCommand(access, situation);
  } catch (error) {
    return deny(`It could not be checked: ${messageOf(error)}`);
  }
}

function refusal(
  { request, flags }: Extract<Verdict, { decision: 'ask' }>,
  answer: Exclude<ApprovalAnswer, { decision: 'allow' }>,
): string {
  if (answer.decision === 'deny') {
    return answer.reason
      ? `The user declined this, and said: ${answer.reason}`
      : 'The user declined this. Do not try it another way; ask them how to go on.';
  }
  return (
    `Refused. This needs approval, and nobody is here to give it. ${request.reason} Do not work ` +
    `around this. Do what you can without it, and tell the user that ${flags} allows it.`
  );
}
