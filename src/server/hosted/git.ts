import { preview } from '../../core/clip.js';
import { TenonError } from '../../core/errors.js';
import type { SandboxResult } from './sandbox/methods.js';

export type GitOptions = { env?: Record<string, string>; input?: string };

/** The paths come as input, with a NUL between them. */
export const PATHS_FROM_INPUT = ['--pathspec-from-file=-', '--pathspec-file-nul'];

/** Git in one repository, which is the server's or a sandbox's. */
export class Git {
  readonly exec: (args: string[], options?: GitOptions) => Promise<SandboxResult<'exec'>>;

  constructor(exec: Git['exec']) {
    this.exec = exec;
  }

  /** Gives git's output, without the last line break. Throws if it fails. */
  async run(args: string[], options?: GitOptions): Promise<string> {
    const { code, stdout, stderr, truncated } = await this.exec(args, options);
    if (code === 0 && !truncated) return stdout.replace(/\n$/, '');
    throw new TenonError(
      'failed',
      `git ${args[0]} failed: ${truncated ? 'it said too much' : preview(stderr, 1_000)}`,
    );
  }

  /** The id of an object, if there is one of that name. */
  async idOf(name: string): Promise<string | undefined> {
    const { stdout } = await this.exec(['rev-parse', '--quiet', '--verify', name]);
    return /^[\da-f]{40}$/.exec(stdout.trim())?.[0];
  }

  async contains(commit: string, ancestor: string): Promise<boolean> {
    return (
      commit === ancestor ||
      (await this.exec(['merge-base', '--is-ancestor', ancestor, commit])).code === 0
    );
  }

  /** Runs a command that lists paths, with `-z` among its `args`. */
  async paths(args: string[]): Promise<string[]> {
    return (await this.run(args)).split('\0').slice(0, -1);
  }

  /** The paths that differ between two trees. */
  changed(from: string, to: string, ...flags: string[]): Promise<string[]> {
    return this.paths(['diff-tree', '-r', '-z', '--name-only', ...flags, from, to]);
  }
}
