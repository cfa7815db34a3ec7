import type { ProjectDescription } from '../core/project.js';
import { listFolder } from '../workspace/files/folders.js';
import { readHead } from '../workspace/git/head.js';
import type { Place } from '../workspace/paths.js';
import { detectStacks } from './stacks.js';

const MAX_ENTRIES = 40;

/** Describes the project's folder for the model, without running any program. */
export function describePlace(
  place: Place,
  programs: string | undefined,
): Omit<ProjectDescription, 'tools' | 'instructions'> {
  const git = readHead(place.root);
  return {
    ...place,
    platform: process.platform,
    ...(git && { git }),
    entries: firstEntries(place.cwd),
    ...detectStacks(place, programs),
  };
}

/** Dotfiles come last, or in many repositories they would be all there is room for. */
function firstEntries(folder: string): string[] {
  const rank = (name: string): number => Number(name.startsWith('.'));
  return listFolder(folder)
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MAX_ENTRIES);
}
