// Works out which file each path of a call means. This runs before the gate, which then checks the
// file that is meant.
import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { someOf } from '../core/wording.js';
import { isPresent, lstatIfPresent } from '../workspace/files/folders.js';
import { plainName } from '../workspace/look-alikes.js';
import type { Place } from '../workspace/paths.js';
import type { Located } from './sandbox/locate.js';

/** `$NAME` or `${NAME}` as a whole first segment. Remix's `$id.tsx` and `$lang/` do not match. */
const VARIABLE = /^\$(?:([A-Z][A-Z\d_]*)|\{([A-Z][A-Z\d_]*)(?::?-[^}]*)?\})(?=\/|$)/;
const MAY_HAVE_LOOK_ALIKE = /[ '"-]|\P{ASCII}/u;

/** The files as commands see them. */
interface CommandsView {
  locate(path: string): Promise<Located>;
  folderVariables(): Promise<{ HOME: string; TMPDIR: string }>;
}

export class CallPaths {
  readonly #meant = new Map<string, string>();

  constructor(
    private readonly place: Place,
    private readonly view: CommandsView,
  ) {}

  /** Code copies names exactly, so with `isFromCode` no look-alike is taken for a missing name. */
  async add(given: string, isFromCode = false): Promise<void> {
    const expanded = await this.#expand(given);
    this.#meant.set(given, isFromCode ? expanded : await this.#respell(expanded));
  }

  /** The path to check and to open for one that was added. */
  meant(given: string): string {
    return this.#meant.get(given) ?? given;
  }

  /** Whether the last name in the path is a symbolic link. */
  async isLink(given: string): Promise<boolean> {
    const path = this.meant(given);
    const { onDisk } = await this.view.locate(dirname(path));
    return lstatIfPresent(join(onDisk, basename(path)))?.isSymbolicLink() ?? false;
  }

  async #expand(path: string): Promise<string> {
    const [written, bare, braced] = VARIABLE.exec(path) ?? [];
    if (written === undefined || isPresent(resolve(this.place.cwd, path))) return path;
    const variables = { ...(await this.view.folderVariables()), PWD: this.place.cwd };
    const value = new Map(Object.entries(variables)).get(bare ?? braced ?? '');
    if (value !== undefined) return value + path.slice(written.length);
    if (isPresent(resolve(this.place.cwd, written))) return path;
    throw new Error(
      `${path} starts with a variable, and only $TMPDIR, $HOME and $PWD work in a path. ` +
        `Write out its value, or write ./${path} if the folder really has that name.`,
    );
  }

  /** Replaces each missing name in the path by the only name in its folder that looks the same. */
  async #respell(path: string): Promise<string> {
    if (!MAY_HAVE_LOOK_ALIKE.test(path) || (await this.#onDisk(path)) !== undefined) return path;
    const names = path.split('/');
    for (const [index, name] of names.entries()) {
      if (!MAY_HAVE_LOOK_ALIKE.test(name)) continue;
      const siblings = namesIn(await this.#onDisk([...names.slice(0, index), '.'].join('/')));
      if (siblings.includes(name)) continue;
      const alike = siblings.filter((it) => plainName(it) === plainName(name));
      if (alike[0] === undefined) break;
      if (alike.length > 1) {
        throw new Error(
          `${path} does not exist, and several names look like it: ` +
            `${someOf(alike.map(withCodePoints), 5)}. Give the exact characters of one.`,
        );
      }
      names[index] = alike[0];
    }
    return names.join('/');
  }

  /** Undefined if nothing is there, or if the path is off limits. The gate reports the cause. */
  async #onDisk(path: string): Promise<string | undefined> {
    const located = await this.view.locate(path).catch(() => undefined);
    return located && located.zone !== 'off-limits' && isPresent(located.onDisk)
      ? located.onDisk
      : undefined;
  }
}

function namesIn(folder: string | undefined): string[] {
  try {
    return folder === undefined ? [] : readdirSync(folder);
  } catch {
    return [];
  }
}

function withCodePoints(name: string): string {
  return name.replace(/\P{ASCII}/gu, (it) => `\\u{${it.codePointAt(0)?.toString(16)}}`);
}
