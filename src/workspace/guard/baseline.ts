import { basename, dirname } from 'node:path';
import { isInside } from '../paths.js';
import { areSame, type GitConfig } from './git-config.js';
import { isHarmlessSetting } from './harmless-settings.js';
import { type GuardedFile, settingCause } from './inventory.js';
import { type FileState, type UntrustedDisk, withContent } from './untrusted-disk.js';

/** A config with more violating keys than this is reverted as a whole, instead of key by key. */
const MAX_KEYS = 20;
const EXEC_LINE = /^\s*(exec|x)\s/;
const SPELLINGS = ['core.hooksPath', 'core.sshCommand', 'core.askPass', 'core.gitProxy'];

/** A change since the baseline that could run a program. */
export interface Violation {
  /** The form in which the `via` of other files refers to this violation. */
  cause: string;
  what: string;
  detail: string;
  /** Present when the violation is a single setting of a config file. */
  setting?: { key: string; values: readonly string[]; earlier: readonly string[] };
}

export interface Finding {
  entry: GuardedFile;
  violations: Violation[];
  /** The state to write in place of the quarantined file, if any. */
  replacement?: FileState;
}

/**
 * The accepted state of each guarded file, and the rules for which changes to it are violations.
 */
export class Baseline {
  readonly repositories = new Set<string>();
  readonly #accepted = new Map<string, GuardedFile>();

  constructor(
    private readonly disk: UntrustedDisk,
    private readonly config: GitConfig,
  ) {}

  accept(entry: GuardedFile): void {
    for (const key of entry.keys) this.#accepted.set(key, entry);
  }

  earlier(entry: GuardedFile): GuardedFile | undefined {
    return entry.keys.map((key) => this.#accepted.get(key)).find(Boolean);
  }

  isAccepted({ kind, keys, state, outside }: GuardedFile): boolean {
    return keys.some((key) => {
      const known = this.#accepted.get(key);
      if (!known) return false;
      // The sandbox mounts reserved paths read-only, so only the user can have changed this one.
      if (kind === 'reserved' && ![known.state.type, state.type].includes('link')) return true;
      const isActivated = kind === 'hook' && isExecutable(state) && !isExecutable(known.state);
      const isSame = known.state.type === state.type && known.state.digest === state.digest;
      return isSame && !isActivated && (!outside || outside === known.outside);
    });
  }

  /** Accepts the changes in these folders, and the files that those changes make git use. */
  acceptChangesIn(folders: readonly string[], entries: readonly GuardedFile[]): void {
    const changed = entries.filter(
      (it) => folders.some((folder) => isInside(folder, it.path)) && !this.isAccepted(it),
    );
    const isActivated = (entry: GuardedFile) =>
      !this.earlier(entry) && changed.some(({ path }) => entry.via.includes(path));
    for (const entry of [...changed, ...entries.filter(isActivated)]) this.accept(entry);
  }

  /** Returns the files with violations, and accepts harmless changes. */
  async review(entries: GuardedFile[], isIdle: boolean): Promise<Finding[]> {
    const changed: Finding[] = [];
    for (const entry of entries)
      if (!this.isAccepted(entry)) changed.push(await this.#check(entry, isIdle));
    const causes = new Set(changed.flatMap(({ violations }) => violations.map((it) => it.cause)));
    // A file that git reaches only through a violation can stay: removing that violation disables
    // it.
    const direct = changed.filter(({ entry }) => !entry.via.some((it) => causes.has(it)));
    const findings = new Map<string, Finding>();
    for (const finding of direct) {
      const { entry, violations } = finding;
      if (violations.length > 0) findings.set(entry.path, finding);
      // A file is briefly empty while it is written. That must not become the state to revert to.
      else if (['config', 'pointer'].includes(entry.kind) && entry.state.content?.length)
        this.accept(entry);
    }
    // If violations lead to each other in a cycle, return one. The next review finds the rest.
    const violating = changed.filter(({ violations }) => violations.length > 0);
    return findings.size > 0 ? [...findings.values()] : violating.slice(0, 1);
  }

  async #check(entry: GuardedFile, isIdle: boolean): Promise<Finding> {
    const { kind, path, state, outside } = entry;
    const earlier = this.earlier(entry)?.state;
    const text = textOf(state);
    const name = basename(path);
    const harmless = { entry, violations: [] };
    const wholeFile = (what: string, detail = text): Finding => {
      const isUnchanged = earlier?.digest === state.digest && earlier.mode === state.mode;
      const replacement = isUnchanged ? undefined : earlier;
      return { entry, violations: [{ cause: path, what, detail }], replacement };
    };

    if (kind === 'pointer') {
      if (outside) return wholeFile(`a .git that leads to ${outside}`);
      return state.content ? harmless : wholeFile('a .git that cannot be read');
    }
    if (state.type === 'link') return wholeFile(`the link ${name} to ${text}`);
    if (kind === 'reserved' || kind === 'link') return wholeFile(`the new ${name}`);
    // A file is briefly empty while it is written.
    if (state.content?.length === 0) return harmless;
    if (!state.content) return wholeFile(`${name}, which cannot be checked`);

    switch (kind) {
      case 'config':
        return (await this.#checkSettings(entry, earlier)) ?? wholeFile(`the whole of ${name}`);
      case 'hook':
        // An installer writes a hook and then makes it executable. Until then git ignores it.
        return isIdle || earlier || isExecutable(state) ? wholeFile(`the hook ${name}`) : harmless;
      case 'script':
        return wholeFile(`the hook ${name}`);
      case 'remote':
        return wholeFile(`the remote ${name}`);
      case 'commondir': {
        const isUsual = /^\.\.\/\.\.\n?$/.test(text) && /\/worktrees\/[^/]+$/.test(dirname(path));
        return isUsual && !outside ? harmless : wholeFile(`commondir = ${text.trim()}`);
      }
      case 'strategy': {
        const isPlain = /^(\w+\n?)$/.test(text) || (name === 'opts' && !/[/\\]/.test(text));
        return isPlain ? harmless : wholeFile('a merge strategy that names a program');
      }
      case 'todo': {
        const known = new Set(earlier ? textOf(earlier).split('\n') : []);
        const isAdded = (line: string) => EXEC_LINE.test(line) && !known.has(line);
        const lines = text.split('\n');
        if (!isIdle || !lines.some(isAdded)) return harmless;
        const rest = Buffer.from(lines.filter((it) => !isAdded(it)).join('\n'));
        const finding = wholeFile('commands in a stopped rebase', lines.filter(isAdded).join('\n'));
        return { ...finding, replacement: withContent(state, rest) };
      }
    }
  }

  /** Returns undefined if the file cannot be checked key by key. */
  async #checkSettings(entry: GuardedFile, replacement?: FileState): Promise<Finding | undefined> {
    const settings = await this.config.parse(entry.state);
    if (!settings) return undefined;
    const before = replacement && (await this.config.parse(replacement));
    const isNew = entry.repository?.every((id) => !this.repositories.has(id)) ?? false;
    const violations: Violation[] = [];
    for (const [key, values] of settings) {
      const earlier = before?.get(key) ?? [];
      const isHarmless = (value: string) =>
        isHarmlessSetting(key, value, isNew) ||
        (key === 'core.worktree' && this.#isSubmoduleCheckout(dirname(entry.path), value));
      if (areSame(values, earlier) || values.every(isHarmless)) continue;
      const spelled = SPELLINGS.find((it) => it.toLowerCase() === key) ?? key;
      const added = values.filter((it) => !earlier.includes(it));
      violations.push({
        cause: settingCause(entry.path, key),
        what: `${spelled} = ${(added.length > 0 ? added : values).join(', ')}`,
        detail: values.map((value) => `${spelled} = ${value}`).join('\n'),
        setting: { key, values, earlier },
      });
    }
    return violations.length > MAX_KEYS ? undefined : { entry, violations, replacement };
  }

  /**
   * Whether a `core.worktree` is an ordinary submodule's. A checkout into a git folder, or over a
   * root, could write hooks and settings.
   */
  #isSubmoduleCheckout(gitFolder: string, value: string): boolean {
    const { end } = this.disk.trace(gitFolder, value);
    const isBelowRoot = this.disk.isInRoots(end) && !this.disk.roots.includes(end);
    return gitFolder.includes('/modules/') && isBelowRoot && !/\/\.git(\/|$)/i.test(end);
  }
}

export function textOf({ type, content }: FileState): string {
  if (content) return content.toString();
  return type === 'folder' ? '(a folder)' : '(too large to show, or unreadable)';
}

function isExecutable({ mode }: FileState): boolean {
  return (mode & 0o111) !== 0;
}
