// Chooses among the checks in the settings, those that the model named, and the detected ones.
import { join, relative } from 'node:path';
import { WHY_NONE } from '../../core/checks.js';
import { isFolder, type Place } from '../../workspace/paths.js';
import { isSource } from '../toolchains/toolchains.js';
import type { Originals } from '../undo/originals.js';
import { type Command, type DetectedCheck, detectChecks, hasDoctests } from './detect-checks.js';
import { isProse } from './file-kinds.js';
import { commandKey } from './watched-line.js';

export interface PlannedCheck extends DetectedCheck {
  isNamed?: boolean;
  /** The check was detected before the change, but not after it. */
  isRemoved?: boolean;
  /** The check was detected after the change, and takes the place of none from before it. */
  isNew?: boolean;
}

export interface Choice {
  checks: PlannedCheck[];
  /** Why there are no checks. */
  reason?: string;
  /** The changed code that no detected check covers. */
  undetected?: string[];
}

export interface Changes {
  files: string[];
  /** False if other files may have changed without being recorded. */
  isComplete: boolean;
  originals: Originals;
}

export interface Sources {
  /** The checks from the settings. They replace detection. */
  checks?: readonly string[];
  /**
   * By top-level folder, the checks of a repository in that folder. They replace detection there.
   */
  checksIn?: ReadonlyMap<string, readonly string[]>;
  /** The PATH of commands. */
  programs: string | undefined;
  named: readonly Command[];
  manifests: readonly string[];
  /** The manifests that a build generated. They make no package. */
  generated: ReadonlySet<string>;
}

export function chooseChecks({ root, cwd }: Place, changes: Changes, sources: Sources): Choice {
  const { files, isComplete, originals } = changes;
  const { checks: configured, checksIn = new Map<string, string[]>() } = sources;
  if (configured?.length === 0) return { checks: [], reason: WHY_NONE.unlisted };
  if (configured) return { checks: configured.map((command) => ({ command, folder: '.' })) };

  const topOf = (file: string): string => file.split('/')[0] ?? '';
  const listed = [...new Set(files.map(topOf))].flatMap((folder) =>
    (checksIn.get(folder) ?? []).map((command) => ({ command, folder })),
  );
  const code = files.filter(
    (file) => (!isProse(file) || hasDoctests(root, file)) && !checksIn.has(topOf(file)),
  );
  // Unrecorded changes could be anywhere, so check the package of the starting folder.
  if (!isComplete) code.push(join(relative(root, cwd), '*'));
  if (code.length + listed.length === 0) return { checks: [], reason: WHY_NONE.prose };
  const found = findChecks(root, code, originals, sources);
  const checks = [...listed, ...found.checks];
  return checks.length > 0 ? { ...found, checks } : { checks, reason: WHY_NONE.undetected };
}

/**
 * The model's checks come first, so that their results can set aside a detected check that cannot
 * run.
 */
function findChecks(
  root: string,
  code: readonly string[],
  originals: Originals,
  sources: Sources,
): Choice {
  const site = { root, programs: sources.programs };
  const hidden = [...sources.generated].map((file) => [file, undefined] as const);
  const detectWith = (replaced: Originals) =>
    detectChecks({ ...site, replaced: new Map([...replaced, ...hidden]) }, code, sources.manifests);
  const [now, before] = [detectWith(new Map()), detectWith(originals)];
  const gone = before.commands.filter((it) => !now.commands.some((other) => isSame(it, other)));
  // A renamed script or a new package manager is not a removal, so compare the counts by folder.
  const countIn = (commands: Command[], { folder }: Command) =>
    commands.filter((it) => it.folder === folder).length;
  const removed = gone
    .filter((it) => countIn(now.commands, it) < countIn(before.commands, it))
    .filter(({ folder }) => isFolder(join(root, folder)))
    .map((it) => ({ ...it, isRemoved: true }));
  const current = now.commands.map((it) => {
    const isNew = countIn(gone, it) === 0 && !before.commands.some((other) => isSame(it, other));
    return isNew ? { ...it, isNew } : it;
  });
  const detected = [...current, ...removed];

  const named = sources.named
    .filter(
      (it) =>
        code.some((file) => containsFile(it, file)) && !detected.some((other) => isSame(it, other)),
    )
    .map((it) => ({ ...it, isNamed: true }));
  const undetected = now.uncovered.filter((it) => isSource(it) && before.uncovered.includes(it));
  return { checks: [...named, ...detected], undetected };
}

export function containsFile({ folder }: Command, file: string): boolean {
  return folder === '.' || file.startsWith(`${folder}/`);
}

export function isSame(a: Command, b: Command): boolean {
  return commandKey(a.command, a.folder) === commandKey(b.command, b.folder);
}
