import type { ApprovalRequest } from '../../core/approval.js';
import type { Place } from '../../workspace/paths.js';
import type { Policy } from '../policy.js';

/** What a decision depends on, besides the access itself and the files as they are. */
export interface Situation {
  place: Place;
  policy: Policy;
  /** Tenon's own folder, with its credentials and threads. */
  home: string;
  /** The real path of the user's home. */
  userHome: string;
  /** The project and the added folders. */
  folders: readonly string[];
  /** The folder of long command output, which may be read. */
  scratch: string;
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

/** The most that a question shows of a change, or of a tool's arguments. */
export const MAX_DETAIL = 100_000;

export type Verdict =
  | { decision: 'allow' }
  /** A yes to one with a `folder` adds that, and the call is then judged again. */
  | { decision: 'ask'; request: ApprovalRequest; folder?: string }
  /** `summary` is a few words for the user, and `reason` is for the model. */
  | { decision: 'deny'; summary: string; reason: string };

/** The gate's leave for a call to go ahead. */
export interface Pass {
  /** A person said yes to it. */
  isApproved: boolean;
  /** The caller may change nothing. */
  changesNothing: boolean;
  /** The file that one of the call's paths leads to. */
  pathOf(given: string): string;
  /** Whether such a file is the sandbox's own, and not the user's. */
  isPrivate(path: string): boolean;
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

export function mayChangeNothing({
  readOnly,
  policy,
}: Pick<Situation, 'readOnly' | 'policy'>): boolean {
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
