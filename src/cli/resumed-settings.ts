import { TenonError } from '../core/errors.js';
import type { StoredEvent } from '../core/events.js';
import { isWider, mergeSettings, type Settings } from '../settings/settings.js';

/** What a run's log keeps of its flags. Allow rules are left out, since a resume gains no rights. */
export function settingsToKeep(flags: Settings): Settings {
  const { model, effort, contextWindow, permissions, maxSteps, maxCost } = flags;
  return { model, effort, contextWindow, permissions, maxSteps, maxCost };
}

/** A resumed run keeps its agent, model and restrictions, except where `flags` say otherwise. */
export function resumedRun(
  log: readonly StoredEvent[],
  current: Settings,
  flags: Settings,
  agent: string | undefined,
): { agent?: string; kept: Settings } {
  const started = log.filter((event) => event.type === 'run.started').findLast((it) => !it.isAside);
  if (started && agent !== undefined && agent !== started.agent) {
    const fix = `Leave out --agent to resume it, or give ${agent} a task.`;
    throw new TenonError('usage', `The last run had --agent ${started.agent}. ${fix}`);
  }
  const kept = settingsToKeep((started?.settings ?? {}) as Settings);
  if (isWider(kept, current)) kept.permissions = undefined;
  return { agent: started?.agent, kept: settingsToKeep(mergeSettings(kept, flags)) };
}
