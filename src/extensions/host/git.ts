import { TenonError } from '../../core/errors.js';
import type { HostContext } from './context.js';
import type { CommandResult, GitStatus, HostGit } from './host.js';
import { callTool, commandLine } from './project-calls.js';

const ESCAPES: Record<string, string> = {
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
};

/** Git runs through `run_command`, so deny rules and the sandbox apply to it. */
export function hostGit(context: HostContext): HostGit {
  async function run(...args: string[]): Promise<string> {
    const check = ({ exitCode, output, isCut }: CommandResult): void => {
      if (exitCode !== 0)
        throw new Error(`git ${args[0]} failed: ${output || 'it gave no reason.'}`);
      if (isCut) throw new Error(`git ${args[0]} printed too much. Ask it for less.`);
    };
    const command = commandLine(['git', ...args]);
    return (await callTool(context, 'run_command', { command }, check)).output;
  }

  return {
    run,
    status: async () => parseStatus(await run('status', '--porcelain', '--branch', '-uall')),
    diff: (options = {}) => callTool(context, 'git_diff', options),
    async log({ range, count = 50 } = {}) {
      if (range?.startsWith('-'))
        throw new TenonError('usage', `"${range}" is no range of commits.`);
      const format = '--format=%H%x09%aI%x09%an%x09%s';
      const text = await run(
        'log',
        `--max-count=${count}`,
        format,
        ...(range ? [range] : []),
        '--',
      );
      return Array.from(
        text.matchAll(/^([\da-f]{40,})\t(\S+)\t([^\t\n]*)\t?(.*)$/gm),
        ([, id = '', date = '', author = '', subject = '']) => ({ id, author, date, subject }),
      );
    },
    async commit(message, paths) {
      if (!paths?.length) throw new TenonError('usage', 'Name the paths to commit.');
      const exactly = paths.map((path) => `:(literal)${path}`);
      await run('add', '--', ...exactly);
      await run('commit', '--message', message, '--', ...exactly);
      return run('rev-parse', 'HEAD');
    },
  };
}

export function parseStatus(text: string): GitStatus {
  const [, branch] = /^## (?:No commits yet on )?(?!HEAD \()(\S+?)(?:\.\.\.|$)/m.exec(text) ?? [];
  const rows = text.matchAll(/^([ MTADRCU?]{2}) (?:(?:"(?:\\.|[^"\\])*"|[^\s"]+) -> )?(.+)$/gm);
  const files = Array.from(rows, ([, status = '', path = '']) => ({
    path: unquoted(path),
    status,
  }));
  return { ...(branch && { branch }), files };
}

/** Decodes a path that git has quoted: C escapes, with each non-ASCII byte in octal. */
function unquoted(path: string): string {
  if (!path.startsWith('"')) return path;
  return path.slice(1, -1).replace(/(?:\\[0-7]{3})+|\\(.)/g, (all, letter?: string) => {
    if (letter) return ESCAPES[letter] ?? letter;
    const bytes = all
      .slice(1)
      .split('\\')
      .map((octal) => Number.parseInt(octal, 8));
    return new TextDecoder('utf-8', { ignoreBOM: true }).decode(new Uint8Array(bytes));
  });
}
