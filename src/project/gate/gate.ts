import { isDeepStrictEqual } from 'node:util';
import type { ApprovalRequest } from '../../core/approval.js';
import { clipMiddle } from '../../core/clip.js';
import { messageOf } from '../../core/errors.js';
import type { CallHooks } from '../../core/project.js';
import type { ToolResult } from '../../core/tool-result.js';
import type { Confinement } from '../confinement/confinement.js';
import type { Folders } from '../confinement/folders.js';
import type { Located } from '../confinement/locate.js';
import { type Access, type CommandAccess, pathOf } from '../project-tool.js';
import type { Rights } from '../rights.js';
import { askForFolder, judgeFile } from './file-access.js';
import { judgeMcp } from './mcp-access.js';
import { refusal, refusalAfter } from './refusals.js';
import {
  ALLOW,
  deny,
  MAX_DETAIL,
  mayChangeNothing,
  type Pass,
  type Situation,
  type Verdict,
} from './verdict.js';

const HOME_AS_PROJECT =
  'Tenon was started outside a project, so the agent could read and change all of your files here. ' +
  "To keep it to one project, start Tenon in that project's folder.";

interface Setting extends Pick<Situation, 'place' | 'home' | 'scratch' | 'env'> {
  rights: Rights;
  folders: Folders;
  confinement: Pick<Confinement, 'locate' | 'protectedPaths' | 'executor'>;
}

interface Caller {
  /** The caller gives up the right to change anything, whatever the policy allows. */
  readOnly: boolean;
  approve: CallHooks['approve'];
  signal?: AbortSignal;
}

type Decision = { refusal: ToolResult } | (Pass & { refusal?: undefined });

/** The one permission check, which every call passes. */
export interface Gate {
  /** It asks once for each folder that the call needs, and once for the rest. Rejects if `approve` does. */
  check(accesses: Access[], caller: Caller): Promise<Decision>;
  /** Whether a command changes nothing, in the sandbox or outside it. */
  isReadOnly(command: CommandAccess, signal: AbortSignal): Promise<boolean>;
}

export function createGate({ rights, confinement, folders, ...setting }: Setting): Gate {
  function situationOf(caller: Omit<Caller, 'approve'>): Situation {
    const { userHome, all } = folders;
    return { ...setting, ...caller, policy: rights.policy, userHome, folders: all };
  }

  /** Looks at the files, but changes nothing and asks nobody. */
  async function decide(access: Access, situation: Situation): Promise<[Verdict, Located?]> {
    const { policy, place } = situation;
    const isFull = policy.permissions === 'full';
    if (access.kind === 'mcp') return [judgeMcp(access, situation)];
    if (folders.awaitsConsent && !isFull) {
      return [askForFolder(place.root, 'Work in your whole home folder', HOME_AS_PROJECT)];
    }
    if (access.kind !== 'command') {
      const located = await confinement.locate(access.path);
      const isGuarded = access.kind === 'write' && !isFull && located.zone === 'shared';
      const protectedPaths = isGuarded ? await confinement.protectedPaths() : undefined;
      const verdict = judgeFile(access.kind, access.path, located, {
        ...situation,
        protectedPaths,
      });
      return [verdict, located];
    }
    const hasSandbox =
      (await confinement.executor({ changesNothing: mayChangeNothing(situation) })) !== undefined;
    const cwd = await confinement.locate(access.cwd, access.unsandboxed || !hasSandbox);
    if (cwd.zone === 'outside' || cwd.zone === 'off-limits') {
      const policy = { ...situation.policy, permissions: 'workspace' } as const;
      return [judgeFile('read', access.cwd, cwd, { ...situation, policy }), cwd];
    }
    if (isFull && policy.deny.length === 0 && !mayChangeNothing(situation)) return [ALLOW, cwd];
    // The shell parser loads only when a command has to be understood.
    const { judgeCommand } = await import('./command-access.js');
    return [await judgeCommand(access, { ...situation, hasSandbox }), cwd];
  }

  async function check(accesses: Access[], caller: Caller): Promise<Decision> {
    const { approve, ...rest } = caller;
    const judge = () =>
      Promise.all(accesses.map((it) => decide(it, situationOf(rest)).catch(denyUnchecked)));
    const findings = await judge();
    const verdicts = findings.map(([verdict]) => verdict);
    // Nobody is asked about a call that would be refused anyway.
    const denial = verdicts.find((verdict) => verdict.decision === 'deny');
    if (denial) {
      return { refusal: refusal(`refused: ${denial.summary}`, `Refused. ${denial.reason}`) };
    }

    const asks = verdicts.filter((verdict) => verdict.decision === 'ask');
    const forFolder = asks.find(({ folder }) => folder !== undefined);
    if (asks.length > 0) {
      const question = forFolder?.request ?? merge(asks.map(({ request }) => request));
      // The question is stored with the thread, so it quotes no file from outside the project.
      const isShared = findings.every(([, located]) => located?.zone === 'shared');
      const detail = isShared && (await accesses.find((it) => it.kind === 'write')?.detail?.());
      if (detail) question.detail = clipMiddle(detail, MAX_DETAIL);
      const answer = await approve(question);
      await rights.follow(question, answer);
      const refused = refusalAfter(question, answer);
      if (refused) return { refusal: refused };
    }
    if (forFolder?.folder) {
      folders.add(forFolder.folder);
      return check(accesses, caller);
    }
    const paths = new Map(accesses.map((it, index) => [pathOf(it), findings[index]?.[1]?.onDisk]));
    return {
      isApproved: asks.length > 0,
      changesNothing: mayChangeNothing({ ...rest, policy: rights.policy }),
      stillHolds: async () => isDeepStrictEqual(await judge(), findings),
      isPrivate: (path) => findings.some(([, it]) => it?.onDisk === path && it.zone === 'private'),
      pathOf(given) {
        const path = paths.get(given);
        if (path === undefined) throw new Error(`${given} has not passed the gate.`);
        return path;
      },
    };
  }

  return {
    check,
    async isReadOnly(command, signal) {
      const { judgeCommand } = await import('./command-access.js');
      const situation = situationOf({ readOnly: true, signal });
      const verdict = await judgeCommand({ ...command, unsandboxed: false }, situation).catch(
        () => undefined,
      );
      return verdict?.decision === 'allow';
    },
  };
}

/** A guard that throws denies. */
function denyUnchecked(error: unknown): [Verdict, Located?] {
  return [deny('could not be checked', `It could not be checked: ${messageOf(error)}`)];
}

/** Only files give a call several questions. */
function merge(questions: ApprovalRequest[]): ApprovalRequest {
  const all = (key: 'action' | 'subject' | 'reason') => [
    ...new Set(questions.map((it) => it[key])),
  ];
  const last = questions.at(-1);
  return {
    ...last,
    action: all('action').at(-1) ?? '',
    subject: all('subject').join(', '),
    reason: all('reason').join(' '),
  };
}
