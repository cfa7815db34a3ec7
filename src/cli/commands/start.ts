// One invocation of `tenon`: its flags, settings and terminal, and the threads that it runs on.
// Shared by single tasks and the interactive interface.
import { join } from 'node:path';
import { BUILT_IN_NAMES } from '../../core/definitions.js';
import type { Model } from '../../core/model.js';
import type { ProjectThreads } from '../../core/threads.js';
import { resolveModel } from '../../models/resolve-model.js';
import type { Loaded } from '../../settings/load-settings.js';
import { toProjectOptions } from '../../settings/project-settings.js';
import type { Settings } from '../../settings/settings.js';
import { tenonHome } from '../../system/tenon-home.js';
import type { RunChoices } from '../../threads/run-choices.js';
import type { Place } from '../../workspace/paths.js';
import type { ThreadChoice } from '../choose-thread.js';
import { isInForeground } from '../foreground.js';
import { withThreads } from '../open-threads.js';
import { stderr, stdout } from '../output/terminal.js';
import type { ServerFlags } from '../server/choose-server.js';
import type { Login } from '../server/connect.js';
import { watchSettings } from '../settings-changes.js';

export interface TaskFlags extends Omit<Settings, 'checks'>, ThreadChoice, ServerFlags {
  allowHost?: string[];
  addDir?: string[];
  /** False with `--no-checks`. */
  checks: boolean;
  interactive?: boolean;
  print?: boolean;
  json?: boolean;
  agent?: string;
  trust?: boolean;
  cwd?: string;
}

/**
 * How Tenon can talk to the user. `none`: nobody can answer, as in a script. `lines`: progress is
 * plain text, but questions can be asked. `screen`: the full terminal interface.
 */
export type Presence = 'none' | 'lines' | 'screen';

export interface Start {
  place: Place;
  flags: TaskFlags;
  loaded: Loaded;
  presence: Presence;
  /** The server that runs the agent loop. Undefined if the loop runs in this process. */
  server?: Login;
}

export function settingsIn(given: TaskFlags): Settings {
  const { allowHost: hosts, addDir: dirs, checks: _checks, ...flags } = given;
  return { ...flags, hosts, dirs };
}

export function presenceOf({ print, json }: TaskFlags): Presence {
  if (print || json || !stderr.isInteractive || !isInForeground()) return 'none';
  return stdout.isInteractive && process.env.TERM !== 'dumb' ? 'screen' : 'lines';
}

export function settingsChanges({ root }: Place): () => string[] {
  return watchSettings([tenonHome(), join(root, '.tenon')]);
}

/** Like `withThreads`, but with the model and limits that starting a run requires. */
export function withRuns<T>(
  start: Start,
  work: (threads: ProjectThreads) => Promise<T>,
): Promise<T> {
  const { place, loaded, flags, presence, server } = start;
  // Tells launch.ts to save V8's code cache on exit.
  (process as NodeJS.EventEmitter).emit('tenon:ran');
  const { model, contextWindow, effort, maxSteps, maxCost } = loaded.settings;
  const chosen = { model: !!flags.model, effort: !!flags.effort, maxSteps: !!flags.maxSteps };
  const shared = {
    effort,
    maxSteps,
    maxCost,
    chosen,
    checks: flags.checks,
    attended: presence !== 'none',
  };
  const near = (): RunChoices => ({ ...shared, model: usualModel(loaded.settings, flags) });
  const runs = { near, far: { ...shared, model, contextWindow } };
  return withThreads({ project: toProjectOptions(place, loaded), server, runs }, work);
}

/**
 * Resolves the configured model. A custom agent may name its own model or use none, so in that case
 * a missing model is an error only once it is called.
 */
function usualModel({ model, contextWindow }: Settings, flags: TaskFlags): Model {
  try {
    return resolveModel(model, { contextWindow });
  } catch (error) {
    if (flags.model || BUILT_IN_NAMES.includes(flags.agent || 'agent')) throw error;
    return {
      id: 'none',
      contextWindow: async () => 128_000,
      generate: () => Promise.reject(error),
    };
  }
}
