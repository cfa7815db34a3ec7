import { TenonError } from './errors.js';

/** A command that says by its exit code whether the project is sound. */
export type Check = {
  command: string;
  /** Relative to the project's root. */
  folder: string;
  /** The same folder, as `run_command` takes it. */
  cwd: string;
  timeoutSeconds: number;
  /** The model last ran it outside the sandbox, so it probably cannot pass inside. */
  unsandboxed: boolean;
  /** It has already succeeded on the files as they are now. */
  hasPassed: boolean;
};

/** Why a run's changes call for no check. */
export const WHY_NONE = {
  unchanged: 'No file was changed.',
  off: 'Checks are turned off.',
  prose: 'Only prose was changed.',
  unlisted: 'The settings list no checks.',
  undetected:
    'No test command was found for the changed files. Name one as `checks` in the settings.',
} as const;

/** What a run's changes call for. */
export type CheckPlan = {
  checks: Check[];
  /** Why there are none. */
  reason?: string;
  /** The same for as long as the project's files are. Absent when they cannot be watched. */
  fingerprint?: string;
  /** Test files that the run added, changed or removed. A pass means less then. */
  changedTests: string[];
  /** Files that the run changed, and that decide what the checks do. */
  changedCommands: string[];
};

export type CheckResult = Pick<Check, 'command' | 'folder'> & {
  outcome: 'passed' | 'failed' | 'timed-out' | 'denied' | 'skipped';
  /** Absent unless it ran to its end. */
  exitCode?: number;
  /** What it printed. A report keeps it for a check that failed or timed out. */
  output?: string;
};

/** How a run's checks came out. It comes from exit codes, never from the model's words. */
export type ChecksReport = Partial<Pick<CheckPlan, 'changedTests' | 'changedCommands'>> & {
  status: 'passed' | 'failed' | 'not-run';
  /** Why it is `not-run`. */
  reason?: string;
  commands?: CheckResult[];
};

export function hasFailed({ outcome }: CheckResult): boolean {
  return outcome === 'failed' || outcome === 'timed-out';
}

/** Whether a check failed, timed out or was denied, which nobody should mistake for success. */
export function isUnproven({ commands = [] }: ChecksReport): boolean {
  return commands.some(({ outcome }) => outcome !== 'passed' && outcome !== 'skipped');
}

export function checksError(): TenonError {
  return new TenonError('checks', "The project's checks did not pass.");
}
