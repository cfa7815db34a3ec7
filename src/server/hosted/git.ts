import { preview } from '../../core/clip.js';
import { TenonError } from '../../core/errors.js';
import type { ExecResult } from '../box/protocol.js';

export type GitOptions = { env?: Record<string, string>; input?: string };

/** Git in one repository, be that the server's own or one in a jail. */
export class Git {
  readonly exec: (args: string[], options?: GitOptions) => Promise<ExecResult>;

  constructor(exec: Git['exec']) {
    this.exec = exec;
  }

  /** Gives its output, without the last line break. Throws if it fails. */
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

  /** The paths that differ between two trees. */
  async changed(from: string, to: string): Promise<string[]> {
    return (await this.run(['diff-tree', '-r', '-z', '--name-only', from, to]))
      .split('\0')
      .slice(0, -1);
  }
}
