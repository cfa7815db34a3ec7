import { isDeepStrictEqual } from 'node:util';
import { clipMiddle } from '../../core/clip.js';
import { messageOf } from '../../core/errors.js';
import type { CallHooks } from '../../core/project.js';
import type { ToolResult } from '../../core/tool-result.js';
import type { Confinement } from '../confinement/confinement.js';
import type { Access, CommandAccess } from '../project-tool.js';
import type { Rights } from '../rights.js';
import { judgeFile } from './file-access.js';
import { judgeMcp } from './mcp-access.js';
import { refusal, refusalAfter } from './refusals.js';
import {
  ALLOW,
  deny,
  FULL_PERMISSIONS,
  MAX_DETAIL,
  mayChangeNothing,
  type Pass,
  type Question,
  type Situation,
  type Verdict,
} from './verdict.js';

interface Setting extends Pick<Situation, 'place' | 'home' | 'scratch' | 'env'> {
  rights: Rights;
  confinement: Pick<Confinement, 'temporary' | 'protectedPaths' | 'executor'>;
}

interface Caller {
  /** The caller gives up the right to change anything, whatever the policy allows. */
  readOnly: boolean;
  approve: CallHooks['approve'];
  signal?: AbortSignal;
}

/** The one permission check, which every call passes. */
export interface Gate {
  /** It asks at most once, and rejects if `approve` does. */
  check(
    accesses: Access[],
    caller: Caller,
  ): Promise<{ refusal: ToolResult } | (Pass & { refusal?: undefined })>;
  /** Whether a command changes nothing, in the sandbox or outside it. */
  isReadOnly(command: CommandAccess, signal: AbortSignal): Promise<boolean>;
}

export function createGate({ rights, confinement, ...setting }: Setting): Gate {
  /** Looks at the files, but changes nothing and asks nobody. A guard that throws denies. */
  async function decide(access: Access, caller: Omit<Caller, 'approve'>): Promise<Verdict> {
    const { policy } = rights;
    const situation = { ...setting, ...caller, policy, temporary: confinement.temporary };
    const isFull = policy.permissions === 'full';
    try {
      if (access.kind === 'mcp') return judgeMcp(access, situation);
      if (access.kind !== 'command') {
        const isGuarded = access.kind === 'write' && !isFull;
        const protectedPaths = isGuarded ? await confinement.protectedPaths() : undefined;
        return judgeFile(access.kind, access.path, { ...situation, protectedPaths });
      }
      if (isFull && policy.deny.length === 0 && !mayChangeNothing(situation)) return ALLOW;
      // The shell parser loads only when a command has to be understood.
      const { judgeCommand } = await import('./command-access.js');
      const hasSandbox = (await confinement.executor()) !== undefined;
      return await judgeCommand(access, { ...situation, hasSandbox });
    } catch (error) {
      return deny('could not be checked', `It could not be checked: ${messageOf(error)}`);
    }
  }

  return {
    async check(accesses, { approve, ...caller }) {
      const judge = () => Promise.all(accesses.map((access) => decide(access, caller)));
      const verdicts = await judge();
      const stillHolds = async () => isDeepStrictEqual(await judge(), verdicts);
      // Nobody is asked about a call that would be refused anyway.
      const denial = verdicts.find((verdict) => verdict.decision === 'deny');
      if (denial) {
        return { refusal: refusal(`refused: ${denial.summary}`, `Refused. ${denial.reason}`) };
      }

      const questions = verdicts.flatMap((each) => (each.decision === 'ask' ? each.request : []));
      if (questions.length === 0) return { isApproved: false, stillHolds };
      const detail = await accesses.find((access) => access.kind === 'write')?.detail?.();
      const question = merge(questions);
      if (detail) question.detail = clipMiddle(detail, MAX_DETAIL);
      const answer = await approve(question);
      await rights.follow(question, answer);
      const refused = refusalAfter(question, answer);
      return refused ? { refusal: refused } : { isApproved: true, stillHolds };
    },
    async isReadOnly(command, signal) {
      const access = { ...command, unsandboxed: false };
      return (await decide(access, { readOnly: true, signal })).decision === 'allow';
    },
  };
}

/** Only files give a call several questions, and `full` covers whatever another mode allows. */
function merge(questions: Question[]): Question {
  const all = (key: keyof Question) => [...new Set(questions.map((question) => question[key]))];
  return {
    ...questions[0],
    action: all('action').length > 1 ? 'Read and change a file' : all('action').join(),
    subject: all('subject').join(', '),
    reason: all('reason').join(' '),
    allowedBy: all('allowedBy').length > 1 ? FULL_PERMISSIONS : all('allowedBy').join(),
  };
}
