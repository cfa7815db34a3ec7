import type { ApprovalRequest } from '../../core/approval.js';
import type { Place } from '../../workspace/paths.js';
import type { Policy } from '../policy.js';

/** What a decision depends on, besides the access itself and the files as they are. */
export interface Situation {
  place: Place;
  policy: Policy;
  /** Tenon's own folder, with its credentials and threads. */
  home: string;
  /** The folder of long command output, which may be read. */
  scratch: string;
  /** The sandbox's temporary folder, which is as open as the project. */
  temporary: string;
  /** Whether commands have a sandbox to run in. */
  hasSandbox?: boolean;
  /** Real paths that need approval to change, besides those known by their name. */
  protectedPaths?: readonly string[];
  /** The environment that commands get. */
  env: NodeJS.ProcessEnv;
  signal?: AbortSignal;
  /** The caller has given up the right to change anything. */
  readOnly: boolean;
}

export type Question = ApprovalRequest & { allowedBy: string };

export const FULL_PERMISSIONS = '--permissions full';

/** The most that a question shows of a change, or of a tool's arguments. */
export const MAX_DETAIL = 100_000;

export type Verdict =
  | { decision: 'allow' }
  | { decision: 'ask'; request: Question }
  /** `summary` is a few words for the user, and `reason` is for the model. */
  | { decision: 'deny'; summary: string; reason: string };

/** The gate's leave for a call to go ahead. */
export interface Pass {
  /** A person said yes to it. */
  isApproved: boolean;
  /** Whether it would be judged the same now. */
  stillHolds(): Promise<boolean>;
}

export const ALLOW: Verdict = { decision: 'allow' };

export function deny(summary: string, reason: string): Verdict {
  return { decision: 'deny', summary, reason };
}

export function denyByRule(text: string): Verdict {
  const rule = `rule "${text}"`;
  return deny(`deny ${rule}`, `The user's ${rule} forbids it. Do not try it another way.`);
}

export function mayChangeNothing({ readOnly, policy }: Situation): boolean {
  return readOnly || policy.permissions === 'read-only';
}

/** The refusal of a change when `mayChangeNothing`. */
export function denyChange({ policy }: Situation, what: string): Verdict {
  const [why, remedy] =
    policy.permissions === 'read-only'
      ? ['Permissions are read-only', 'run Tenon with `--permissions workspace`']
      : ['You are in a read-only mode', 'switch to Agent'];
  return deny(
    'read-only',
    `${why}, and ${what} Go on with the tools that read and search, and describe the change or ` +
      `command instead. To have it carried out, the user can ${remedy}.`,
  );
}
