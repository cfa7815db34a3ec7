// What the flags and the terminal decide about a start, for one task or for a conversation.
import { join } from 'node:path';
import { BUILT_IN_NAMES } from '../../core/definitions.js';
import type { Model } from '../../core/model.js';
import { resolveModel } from '../../models/resolve-model.js';
import type { Loaded } from '../../settings/load-settings.js';
import type { Settings } from '../../settings/settings.js';
import { tenonHome } from '../../system/tenon-home.js';
import type { RunChoices } from '../../threads/run-choices.js';
import type { Place } from '../../workspace/paths.js';
import type { ThreadChoice } from '../choose-thread.js';
import { isInForeground } from '../foreground.js';
import { stderr, stdout } from '../output/terminal.js';
import { watchSettings } from '../settings-changes.js';

export interface TaskFlags extends Omit<Settings, 'checks'>, ThreadChoice {
  allowHost?: string[];
  /** False with `--no-checks`. */
  checks: boolean;
  interactive?: boolean;
  print?: boolean;
  json?: boolean;
  agent?: string;
  trust?: boolean;
  cwd?: string;
}

/** Who is there: nobody, someone who reads plain lines and can be asked, or someone at a screen. */
export type Presence = 'none' | 'lines' | 'screen';

export interface Start {
  place: Place;
  flags: TaskFlags;
  loaded: Loaded;
  presence: Presence;
}

export function settingsIn({ allowHost: hosts, checks: _checks, ...flags }: TaskFlags): Settings {
  return { ...flags, hosts };
}

export function presenceOf({ print, json }: TaskFlags): Presence {
  if (print || json || !stderr.isInteractive || !isInForeground()) return 'none';
  return stdout.isInteractive && process.env.TERM !== 'dumb' ? 'screen' : 'lines';
}

export function settingsChanges({ root }: Place): () => string[] {
  return watchSettings([tenonHome(), join(root, '.tenon')]);
}

export function runChoices({ loaded: { settings }, flags, presence }: Start): RunChoices {
  const { effort, maxSteps, maxCost } = settings;
  const chosen = { model: !!flags.model, effort: !!flags.effort, maxSteps: !!flags.maxSteps };
  const model = usualModel(settings, flags);
  const attended = presence !== 'none';
  return { model, effort, maxSteps, maxCost, chosen, checks: flags.checks, attended };
}

/** An agent in files may name its own model or need none, so then its lack shows only when it is used. */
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
