import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runProgram } from '../../system/process-run.js';
import { escapePath } from '../files/escaped-path.js';
import { hasCode } from '../files/file-error.js';
import { type FileState, MAX_BYTES, withContent } from './untrusted-disk.js';

const MAX_CACHED = 5000;

/** Each key, as git prints it, with its values in order. */
export type Settings = ReadonlyMap<string, readonly string[]>;

/**
 * Parses and edits config files with git itself, so that the guard reads them exactly as git does.
 */
export class GitConfig {
  readonly #parsed = new Map<string, Settings | undefined>();

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    /** A folder for temporary files, which no sandboxed command may write to. */
    private readonly scratch: string,
  ) {}

  /**
   * Returns undefined if git cannot parse the file. Does not follow includes. Results are cached.
   */
  async parse({ type, content, digest }: FileState): Promise<Settings | undefined> {
    if (type !== 'file' || !content) return undefined;
    if (this.#parsed.has(digest)) return this.#parsed.get(digest);
    const listed = await this.#git(['-', '--no-includes', '-z', '--list'], [content]);
    const settings =
      listed?.code === 0 && !listed.truncated ? toSettings(listed.stdout) : undefined;
    if (this.#parsed.size >= MAX_CACHED) this.#parsed.clear();
    this.#parsed.set(digest, settings);
    return settings;
  }

  /** Returns `state` with these keys set to these values. Comments and other keys are kept. */
  async edit(state: FileState | undefined, changes: Settings): Promise<FileState> {
    mkdirSync(this.scratch, { recursive: true, mode: 0o700 });
    const folder = mkdtempSync(join(this.scratch, 'editing-'));
    const file = join(folder, 'config');
    try {
      const base = state?.type === 'file' ? state : undefined;
      writeFileSync(file, base?.content ?? '');
      for (const [key, values] of changes) {
        await this.#git([file, '--unset-all', '--', key]);
        for (const value of values) await this.#git([file, '--add', '--', key, value]);
      }
      const edited = withContent({ type: 'file', mode: base?.mode ?? 0o644 }, readFileSync(file));
      const settings = await this.parse(edited);
      for (const [key, values] of changes) {
        if (!settings || !areSame(settings.get(key), values))
          throw new Error(`git could not change the setting ${key}.`);
      }
      return edited;
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  /** Returns undefined if git is not installed. */
  async #git(args: string[], input?: Buffer[]) {
    const env = { PATH: this.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_DIR: '/dev/null' };
    const options = { cwd: '/', env, input, timeoutMs: 10_000, maxBytes: 4 * MAX_BYTES };
    return runProgram('git', ['config', '--file', ...args], options).catch((error: Error) => {
      if (hasCode(error.cause, 'ENOENT', 'EACCES')) return undefined;
      throw error;
    });
  }
}

export function areSame(one: readonly string[] = [], other: readonly string[] = []): boolean {
  return one.length === other.length && one.every((value, at) => value === other[at]);
}

function toSettings(listing: Buffer): Settings {
  const settings = new Map<string, string[]>();
  for (const row of listing.toString('latin1').split('\0').slice(0, -1)) {
    // A key with no value means true.
    const [key = '', ...lines] = escapePath(Buffer.from(row, 'latin1')).split('\n');
    const values = settings.get(key) ?? [];
    values.push(lines.length > 0 ? lines.join('\n') : 'true');
    settings.set(key, values);
  }
  return settings;
}
