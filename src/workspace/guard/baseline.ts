import { basename, dirname } from 'node:path';
import { isInside } from '../paths.js';
import { type Disk, type Version, withContent } from './disk.js';
import { areSame, type GitConfig } from './git-config.js';
import { isHarmlessSetting } from './harmless-settings.js';
import { type Entry, settingCause } from './survey.js';

/** A config with more offending keys than this is put back whole, which takes one step. */
const MAX_KEYS = 20;
const EXEC_LINE = /^\s*(exec|x)\s/;
const SPELLINGS = ['core.hooksPath', 'core.sshCommand', 'core.askPass', 'core.gitProxy'];

export interface Offence {
  /** How the `via` of other entries names it. */
  cause: string;
  what: string;
  detail: string;
  /** When only one setting of a config offends. */
  setting?: { key: string; values: readonly string[]; earlier: readonly string[] };
}

export interface Finding {
  entry: Entry;
  offences: Offence[];
  /** What takes the file's place, if anything. */
  replacement?: Version;
}

/** What the user has accepted, and the judgement of what differs from it. */
export class Baseline {
  readonly repositories = new Set<string>();
  readonly #accepted = new Map<string, Entry>();

  constructor(
    private readonly disk: Disk,
    private readonly config: GitConfig,
  ) {}

  accept(entry: Entry): void {
    for (const key of entry.keys) this.#accepted.set(key, entry);
  }

  earlier(entry: Entry): Entry | undefined {
    return entry.keys.map((key) => this.#accepted.get(key)).find(Boolean);
  }

  isAccepted({ kind, keys, version, outside }: Entry): boolean {
    return keys.some((key) => {
      const known = this.#accepted.get(key);
      if (!known) return false;
      // The sandbox mounts a reserved file or folder read-only, so a change to it is the user's.
      if (kind === 'reserved' && ![known.version.type, version.type].includes('link')) return true;
      const isArmed = kind === 'hook' && isExecutable(version) && !isExecutable(known.version);
      const isSame = known.version.type === version.type && known.version.digest === version.digest;
      return isSame && !isArmed && (!outside || outside === known.outside);
    });
  }

  /** Accepts what has changed in these folders, and the files that such a change has armed. */
  acceptChangesIn(folders: readonly string[], entries: readonly Entry[]): void {
    const changed = entries.filter(
      (it) => folders.some((folder) => isInside(folder, it.path)) && !this.isAccepted(it),
    );
    const isArmed = (entry: Entry) =>
      !this.earlier(entry) && changed.some(({ path }) => entry.via.includes(path));
    for (const entry of [...changed, ...entries.filter(isArmed)]) this.accept(entry);
  }

  /** Finds what offends, and accepts harmless changes. */
  async review(entries: Entry[], isIdle: boolean): Promise<Finding[]> {
    const changed: Finding[] = [];
    for (const entry of entries)
      if (!this.isAccepted(entry)) changed.push(await this.#judge(entry, isIdle));
    const causes = new Set(changed.flatMap(({ offences }) => offences.map((it) => it.cause)));
    // A file that git reaches only through an offence stays. It is disarmed along with that.
    const direct = changed.filter(({ entry }) => !entry.via.some((it) => causes.has(it)));
    const findings = new Map<string, Finding>();
    for (const finding of direct) {
      const { entry, offences } = finding;
      if (offences.length > 0) findings.set(entry.path, finding);
      // A file is empty for a moment while it is written, and must not be put back that way.
      else if (['config', 'pointer'].includes(entry.kind) && entry.version.content?.length)
        this.accept(entry);
    }
    // Offences that lead to one another in a circle all go.
    const offending = changed.filter(({ offences }) => offences.length > 0);
    return findings.size > 0 ? [...findings.values()] : offending.slice(0, 1);
  }

  async #judge(entry: Entry, isIdle: boolean): Promise<Finding> {
    const { kind, path, version, outside } = entry;
    const earlier = this.earlier(entry)?.version;
    const text = textOf(version);
    const name = basename(path);
    const harmless = { entry, offences: [] };
    const whole = (what: string, detail = text): Finding => {
      const isUnchanged = earlier?.digest === version.digest && earlier.mode === version.mode;
      const replacement = isUnchanged ? undefined : earlier;
      return { entry, offences: [{ cause: path, what, detail }], replacement };
    };

    if (kind === 'pointer') {
      if (outside) return whole(`a .git that leads to ${outside}`);
      return version.content ? harmless : whole('a .git that cannot be read');
    }
    if (version.type === 'link') return whole(`the link ${name} to ${text}`);
    if (kind === 'reserved' || kind === 'link') return whole(`the new ${name}`);
    // A file is empty for a moment while it is written.
    if (version.content?.length === 0) return harmless;
    if (!version.content) return whole(`${name}, which cannot be checked`);

    switch (kind) {
      case 'config':
        return (await this.#judgeSettings(entry, earlier)) ?? whole(`the whole of ${name}`);
      case 'hook':
        // An installer writes a hook and then makes it executable. Until then git ignores it.
        return isIdle || earlier || isExecutable(version) ? whole(`the hook ${name}`) : harmless;
      case 'script':
        return whole(`the hook ${name}`);
      case 'remote':
        return whole(`the remote ${name}`);
      case 'commondir': {
        const isUsual = /^\.\.\/\.\.\n?$/.test(text) && /\/worktrees\/[^/]+$/.test(dirname(path));
        return isUsual && !outside ? harmless : whole(`commondir = ${text.trim()}`);
      }
      case 'strategy': {
        const isPlain = /^(\w+\n?)$/.test(text) || (name === 'opts' && !/[/\\]/.test(text));
        return isPlain ? harmless : whole('a merge strategy that names a program');
      }
      case 'todo': {
        const known = new Set(earlier ? textOf(earlier).split('\n') : []);
        const isAdded = (line: string) => EXEC_LINE.test(line) && !known.has(line);
        const lines = text.split('\n');
        if (!isIdle || !lines.some(isAdded)) return harmless;
        const rest = Buffer.from(lines.filter((it) => !isAdded(it)).join('\n'));
        const finding = whole('commands in a stopped rebase', lines.filter(isAdded).join('\n'));
        return { ...finding, replacement: withContent(version, rest) };
      }
    }
  }

  /** Undefined when the file cannot be taken apart key by key. */
  async #judgeSettings(entry: Entry, replacement?: Version): Promise<Finding | undefined> {
    const settings = await this.config.parse(entry.version);
    if (!settings) return undefined;
    const before = replacement && (await this.config.parse(replacement));
    const isNew = entry.repository?.every((id) => !this.repositories.has(id)) ?? false;
    const offences: Offence[] = [];
    for (const [key, values] of settings) {
      const earlier = before?.get(key) ?? [];
      const isHarmless = (value: string) =>
        isHarmlessSetting(key, value, isNew) ||
        (key === 'core.worktree' && this.#isSubmoduleCheckout(dirname(entry.path), value));
      if (areSame(values, earlier) || values.every(isHarmless)) continue;
      const spelled = SPELLINGS.find((it) => it.toLowerCase() === key) ?? key;
      const added = values.filter((it) => !earlier.includes(it));
      offences.push({
        cause: settingCause(entry.path, key),
        what: `${spelled} = ${(added.length > 0 ? added : values).join(', ')}`,
        detail: values.map((value) => `${spelled} = ${value}`).join('\n'),
        setting: { key, values, earlier },
      });
    }
    return offences.length > MAX_KEYS ? undefined : { entry, offences, replacement };
  }

  /** A checkout into a git folder, or over a root, could write hooks and settings. */
  #isSubmoduleCheckout(gitFolder: string, value: string): boolean {
    const { end } = this.disk.trace(gitFolder, value);
    const isBelowRoot = this.disk.isInRoots(end) && !this.disk.roots.includes(end);
    return gitFolder.includes('/modules/') && isBelowRoot && !/\/\.git(\/|$)/i.test(end);
  }
}

export function textOf({ type, content }: Version): string {
  if (content) return content.toString();
  return type === 'folder' ? '(a folder)' : '(too large to show, or unreadable)';
}

function isExecutable({ mode }: Version): boolean {
  return (mode & 0o111) !== 0;
}
