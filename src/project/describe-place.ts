import type { ProjectDescription } from '../core/project.js';
import { listFolder } from '../workspace/files/folders.js';
import { summariseGit } from '../workspace/git/state.js';
import { type CommandSetting, describeInstalled } from './describe-installed.js';
import { detectStacks } from './stacks.js';

const MAX_ENTRIES = 40;

/** Describes the project's folder for the model, without running any program. */
export function describePlace(
  setting: CommandSetting,
): Omit<ProjectDescription, 'tools' | 'instructions'> {
  const { place, env } = setting;
  const git = summariseGit(place.root);
  const { packages, stacks, warnings } = detectStacks(place, env.PATH);
  return {
    ...place,
    platform: process.platform,
    ...(git && { git }),
    entries: firstEntries(place.cwd),
    stacks,
    installed: describeInstalled(packages, setting),
    warnings,
  };
}

/** Dotfiles come last, or in many repositories they would be all there is room for. */
function firstEntries(folder: string): string[] {
  const rank = (name: string): number => Number(name.startsWith('.'));
  return listFolder(folder)
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MAX_ENTRIES);
}
