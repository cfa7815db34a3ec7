import { setTimeout as sleep } from 'node:timers/promises';
import { listProcesses, sendSignal } from './process-tree.js';

/** How long processes have to obey a signal. */
const GRACE_MS = 2_000;
const POLL_MS = 10;

/** Whether anything is left of the process group, and session, that `leader` started. */
export function isGroupAlive(leader: number): boolean {
  return liveGroups(leader).length > 0;
}

/** Sends SIGTERM and then SIGKILL to all that `leader` started, and waits until it is gone. */
export async function endGroup(leader: number): Promise<void> {
  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    for (const group of liveGroups(leader)) sendSignal(-group, signal);
    for (const deadline = Date.now() + GRACE_MS; Date.now() < deadline; await sleep(POLL_MS)) {
      if (!isGroupAlive(leader)) return;
    }
  }
}

/**
 * On Linux, /proc reveals two things that `kill -0` cannot: children that made a group of their own, as
 * `timeout` does, and zombies, which stay for ever in a container whose first process reaps none.
 */
function liveGroups(leader: number): number[] {
  const hasMembers = sendSignal(-leader, 0);
  if (process.platform !== 'linux') return hasMembers ? [leader] : [];
  // Every command ends with this check, so when its group is gone, older processes are skipped.
  const members = listProcesses(hasMembers ? 1 : leader).filter((it) => it.session === leader);
  return [...new Set(members.map(({ group }) => group))];
}
