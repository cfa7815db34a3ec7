import { existsSync, readFileSync } from 'node:fs';
import { preview } from '../../core/clip.js';

const APPARMOR = '/proc/sys/kernel/apparmor_restrict_unprivileged_userns';
const REFUSED = /namespace|uid.map|setgroups|not permitted|permission denied|CAP_SETFCAP/i;

export const NO_BUBBLEWRAP =
  'bubblewrap is not installed. Run `sudo apt-get install bubblewrap`, or the same with dnf or pacman.';

/** The sandbox cannot run on this machine. The message names the cause and the fix. */
export class SandboxUnavailable extends Error {
  override name = 'SandboxUnavailable';

  constructor(causeAndFix: string) {
    super(`The sandbox cannot start: ${causeAndFix}`);
  }
}

interface Machine {
  hasAppArmorRule: boolean;
  isContainer: boolean;
}

/** Turns the error output of a sandbox that failed to start into the cause and a fix. */
export function diagnose(output: string, machine = thisMachine()): SandboxUnavailable {
  const said = preview(output.trim(), 300) || 'it ended without a word';
  const fix = REFUSED.test(output) ? fixForRefusal(machine) : 'See docs/security.md for its needs.';
  return new SandboxUnavailable(`${said.replace(/\.$/, '')}. ${fix}`);
}

function fixForRefusal({ hasAppArmorRule, isContainer }: Machine): string {
  if (isContainer) {
    return (
      'This container forbids the namespaces that it needs. Start it with `--security-opt ' +
      'seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.'
    );
  }
  if (hasAppArmorRule) {
    return (
      "Ubuntu's AppArmor rule forbids user namespaces. Lift it with " +
      '`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`.'
    );
  }
  return 'It needs user namespaces. Allow them with `sudo sysctl user.max_user_namespaces=15000`.';
}

function thisMachine(): Machine {
  return {
    hasAppArmorRule: existsSync(APPARMOR) && readFileSync(APPARMOR, 'utf8').trim() === '1',
    isContainer: ['/.dockerenv', '/run/.containerenv', '/run/secrets/kubernetes.io'].some(
      existsSync,
    ),
  };
}
