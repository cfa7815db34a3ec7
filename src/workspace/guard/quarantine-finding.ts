// Removes a violation from the project, and prepares its restoration in case the user approves.
import { type Baseline, type Finding, textOf, type Violation } from './baseline.js';
import type { GitConfig } from './git-config.js';
import type { GuardedFile } from './inventory.js';
import type { Quarantine } from './quarantine.js';
import type { UntrustedDisk } from './untrusted-disk.js';

const MAX_WHAT = 200;
const MAX_DETAIL = 4000;

/**
 * A change that the guard has removed. `what` and `detail` come from an untrusted command, so
 * escape them for display.
 */
export interface QuarantinedChange {
  path: string;
  /** A few words, such as `core.hooksPath = .husky/_` or `the hook pre-commit`. */
  what: string;
  /** The text that would run. */
  detail: string;
  /** Where the quarantined file is now. */
  keptAt: string;
  /** Puts the change back and adds it to the baseline. Call this once the user approves. */
  restore(): Promise<void>;
}

interface QuarantineContext {
  disk: UntrustedDisk;
  config: GitConfig;
  quarantine: Quarantine;
  /** The current baseline, which may have been replaced by the time `restore` is called. */
  baseline(): Baseline;
  /** Runs `action` while no inspection and no sandboxed command is running. */
  exclusively(action: () => Promise<void>): Promise<void>;
}

/** Quarantines a finding. `entries` is the inventory that it came from. */
export async function quarantineFinding(
  { entry, violations, replacement }: Finding,
  entries: GuardedFile[],
  context: QuarantineContext,
): Promise<QuarantinedChange[]> {
  const { config, quarantine, baseline } = context;
  const { path } = entry;
  // Move the whole file first: that needs no process, and removes the danger at once.
  const keptAt = quarantine.moveAway(path);
  if (replacement) quarantine.write(path, replacement);
  const undo = new Map(violations.flatMap(({ setting: it }) => (it ? [[it.key, it.earlier]] : [])));
  if (undo.size > 0) {
    // If git cannot edit the file, its harmless changes stay quarantined too.
    const cleaned = await config.edit(entry.state, undo).catch(() => undefined);
    if (cleaned) quarantine.write(path, cleaned);
  }

  return violations.map((violation) => {
    // Approving `core.hooksPath` also approves the hooks there, but only as they were shown.
    const activated = entries.filter((it) => it.via.includes(violation.cause));
    const restore = async () => {
      await restoreViolation(entry, violation, keptAt, context);
      for (const it of activated) baseline().accept(it);
    };
    const unseen = activated.filter((it) => !baseline().isAccepted(it));
    return {
      path,
      what: capped(violation.what.replace(/\s+/g, ' '), MAX_WHAT),
      detail: capped([violation.detail, ...describe(unseen)].join('\n\n'), MAX_DETAIL),
      keptAt,
      restore: () => context.exclusively(restore),
    };
  });
}

async function restoreViolation(
  entry: GuardedFile,
  { setting }: Violation,
  keptAt: string,
  context: QuarantineContext,
) {
  const { disk, config, quarantine } = context;
  const baseline = context.baseline();
  if (!setting) {
    quarantine.restoreFile(entry.path, entry.state, keptAt);
    const state = entry.state.content ? undefined : disk.read(entry.path);
    baseline.accept({ ...entry, state: state ?? entry.state });
    return;
  }
  const change = new Map([[setting.key, setting.values]]);
  const present = disk.read(entry.path);
  if (present && !(await config.parse(present)))
    throw new Error(
      `Could not set ${setting.key}: ${entry.path} is no longer a plain config file.`,
    );
  // Accept only this key. The file may have other changes that have not been inspected yet.
  const accepted = await config.edit(baseline.earlier(entry)?.state, change);
  quarantine.write(entry.path, await config.edit(present, change));
  baseline.accept({ ...entry, state: accepted });
}

/** Each distinct text once, with the files that hold it. Husky writes a dozen equal hooks. */
function describe(entries: GuardedFile[]): string[] {
  const byText = new Map<string, Set<string>>();
  for (const { path, state } of entries.toSorted((a, b) => a.path.length - b.path.length)) {
    const text = capped(textOf(state), MAX_DETAIL);
    byText.set(text, (byText.get(text) ?? new Set()).add(path));
  }
  return [...byText].map(([text, paths]) => {
    const [first] = paths;
    return `${first}${paths.size > 1 ? ` and ${paths.size - 1} more` : ''}:\n${text.trimEnd()}`;
  });
}

function capped(text: string, max: number): string {
  return text.length > max ? `${text.slice(0, max)}… (${text.length - max} more characters)` : text;
}
