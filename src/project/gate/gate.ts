import type { ApprovalAnswer } from '../../core/approval.js';
import { clipMiddle } from '../../core/clip.js';
import { messageOf } from '../../core/errors.js';
import type { CallHooks } from '../../core/project.js';
import { errorResult, type ToolResult } from '../../core/tool-result.js';
import type { Access } from '../project-tool.js';
import { judgeFile } from './file-access.js';
import {
  ALLOW,
  deny,
  FULL_PERMISSIONS,
  mayChangeNothing,
  type Question,
  type Situation,
  type Verdict,
} from './verdict.js';

const MAX_DETAIL = 4_000;

interface Caller {
  /** The caller gives up the right to change anything, whatever the policy allows. */
  readOnly: boolean;
  approve: CallHooks['approve'];
  signal?: AbortSignal;
}

/** The one permission check, which every call passes. */
export interface Gate {
  /** The refusal, or undefined to go ahead. It asks at most once, and rejects if `approve` does. */
  check(accesses: Access[], caller: Caller): Promise<ToolResult | undefined>;
  /** Whether it would pass for a caller that may change nothing. */
  isReadOnly(access: Access, signal: AbortSignal): Promise<boolean>;
}

export function createGate(setting: Omit<Situation, 'readOnly' | 'signal'>): Gate {
  return {
    async check(accesses, { readOnly, approve, signal }) {
      const situation = { ...setting, readOnly, signal };
      const verdicts = await Promise.all(accesses.map((access) => decide(access, situation)));
      // Nobody is asked about a call that would be refused anyway.
      const denial = verdicts.find((verdict) => verdict.decision === 'deny');
      if (denial) return refusal(`refused: ${denial.summary}`, `Refused. ${denial.reason}`);

      const questions = verdicts.flatMap((each) => (each.decision === 'ask' ? each.request : []));
      if (questions.length === 0) return undefined;
      const detail = await accesses.find((access) => access.kind === 'write')?.detail?.();
      const question = merge(questions);
      if (detail) question.detail = clipMiddle(detail, MAX_DETAIL);
      return refusalAfter(question, await approve(question));
    },
    async isReadOnly(access, signal) {
      return (await decide(access, { ...setting, readOnly: true, signal })).decision === 'allow';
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
    return deny('could not be checked', `It could not be checked: ${messageOf(error)}`);
  }
}

/** Only files give a call several questions, and `full` covers whatever another mode allows. */
function merge(questions: Question[]): Question {
  const all = (key: keyof Question) => [...new Set(questions.map((question) => question[key]))];
  return {
    action: all('action').length > 1 ? 'Read and change a file' : all('action').join(),
    subject: all('subject').join(', '),
    reason: all('reason').join(' '),
    allowedBy: all('allowedBy').length > 1 ? FULL_PERMISSIONS : all('allowedBy').join(),
  };
}

function refusalAfter(question: Question, answer: ApprovalAnswer): ToolResult | undefined {
  if (answer.decision === 'allow') return undefined;
  if (answer.decision === 'deny') {
    const text = answer.reason
      ? `The user declined this, and said: ${answer.reason}`
      : 'The user declined this. Do not try it another way; ask them how to go on.';
    return refusal('denied', text);
  }
  return refusal(
    'refused: needs approval',
    `Refused. This needs approval, and nobody is here to give it. ${question.reason} Do not work ` +
      `around this. Do what you can without it, and tell the user that \`${question.allowedBy}\` ` +
      'allows it.',
  );
}

function refusal(summary: string, text: string): ToolResult {
  return { ...errorResult(text), display: { summary } };
}
