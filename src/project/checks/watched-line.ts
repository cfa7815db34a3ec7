// Finds the test commands in a command line of the model's, such as `cd web && npm test 2>&1 |
// tail`.
import { randomUUID } from 'node:crypto';
import { type Command, forEachChild, parse, type SyntaxNode } from 'unbash';
import { shellWord } from '../../core/shell-word.js';

const RUNS_TESTS =
  /^(\S+=\S* )*(npx |(uv|poetry|pdm) run |bundle exec |\S*python[\d.]* -m )?(\S*\/)?(pytest|unittest|tox|jest|vitest|mocha|tsc|rspec|phpunit|pest|ctest|(npm|pnpm|yarn|bun|go|cargo|make|just|mvnw?|gradlew?|dotnet|rake|rails|composer)( \S+)* (tests?|check|type-?check|verify)(:\S+)?)( |$)/;

/** Rewrites to a canonical spelling. None changes which tests run, or the exit code. */
const SPELLINGS: [RegExp, string][] = [
  [/^(timeout \d+[smh]? |(CI|NO_COLOR|FORCE_COLOR|RUST_BACKTRACE)=\S* )+/, ''],
  [/^(npm|pnpm|yarn) run test\b(?!:)/, '$1 test'],
  [/^npm test --silent$/, 'npm test'],
  [/(?<=\bctest\b.*) (--output-on-failure|--verbose|-VV?)(?= |$)/g, ''],
  [/^(PYTHONPATH=\S+ )?\S*python[\d.]* -m (?=pytest)|^(PYTHONPATH=\S+ )?\S*\/(?=pytest)/, '$1$2'],
  [
    /(?<=^(.*\b(pytest|unittest|go test|cargo test|mvn|gradlew?)\b.*)) (-[qvB]+|-x|--(quiet|verbose|silent|no-header|no-fail-fast|tb=\w+)|-count=1)(?= |$)/g,
    '',
  ],
];

/** Commands that change neither the project's files nor how later commands run. */
const HARMLESS =
  /^(cd|echo|printf|tail|head|grep|rg|cat|tee|wc|sort|uniq|cut|tr|ls|pwd|true|exit|sed -n|git (status|diff|log)|set -\w*o pipefail)( |$)/;
const CHANGES_SHELL = /^(export|unset|alias|source|\.|eval|exec|pushd|popd|set|\w+=\S*$)( |$)/;
const ACTIVATES = /^(source|\.) \S*bin\/activate$/;
const BROKEN_PIPE = 141;
const MAX_CHECK_LENGTH = 500;

export interface WatchedCommand {
  /** The command as written, without its redirections. */
  command: string;
  /** The real path of the folder that it ran in. */
  folder: string;
  /** Nothing else in the line can have affected this command, or changed a file after it. */
  isClean: boolean;
  /** Absent until the command has finished. */
  exitCode?: number;
}

/** A key that is equal for equivalent spellings of a command. `folder` is an absolute path. */
export function commandKey(command: string, folder: string): string {
  const plain = (command.length < MAX_CHECK_LENGTH ? SPELLINGS : []).reduce(
    (text, [form, usual]) => text.replace(form, usual),
    command.trim(),
  );
  return `${folder}\0${plain}`;
}

/** Rewrites a command line so that each test command in it reports its own exit code. */
export class WatchedLine {
  readonly watchedCommands: WatchedCommand[] = [];
  /** The script to run instead of the original line. */
  readonly script: string;
  /** The line only looks at things, as `grep` does, so it cannot have mended a check. */
  readonly onlyReads: boolean = false;
  readonly #marker = `\x1e${randomUUID().slice(0, 8)} `;
  #held = '';

  /** `isCheck` recognises the project's own checks, in addition to the usual test runners. */
  constructor(line: string, cwd: string, isCheck: (command: string) => boolean) {
    // A project's check can be any command line, and is then watched as a whole.
    if (isCheck(line.trim())) {
      this.watchedCommands.push({ command: line.trim(), folder: cwd, isClean: true });
      this.script = `exec 9>&1; ${this.#watched(`(eval ${shellWord(line)})`)}`;
      return;
    }
    const commands = commandsIn(line) ?? [];
    const texts = commands.map(textOf);
    this.onlyReads =
      texts.length > 0 &&
      texts.every(
        (it) => (HARMLESS.test(it) || /^\w+=\S*$/.test(it)) && !/\$\(|`|[<>]\(/.test(it),
      ) &&
      !commands.some(writesSource);
    const isWatched = (text: string) =>
      text.length < MAX_CHECK_LENGTH &&
      (isCheck(text) || RUNS_TESTS.test(text.replace(/^timeout \S+ /, '')));
    let [script, position] = ['', 0];
    for (const [n, command] of commands.entries()) {
      const text = texts[n] ?? '';
      if (!isWatched(text)) continue;
      const isClean =
        texts
          .slice(0, n)
          .every((it) => HARMLESS.test(it) || ACTIVATES.test(it) || !CHANGES_SHELL.test(it)) &&
        texts.slice(n + 1).every((it) => HARMLESS.test(it) || isWatched(it)) &&
        commands.slice(n + 1).every((it) => !writesSource(it));
      this.watchedCommands.push({ command: text, folder: cwd, isClean });
      script +=
        line.slice(position, command.pos) + this.#watched(line.slice(command.pos, command.end));
      position = command.end;
    }
    this.script = position > 0 ? `exec 9>&1; ${script}${line.slice(position)}` : line;
  }

  /** Removes the exit code reports from the output, and records them. */
  readonly filter = (text: string): string => {
    const all = this.#held + text;
    const start = all.lastIndexOf('\x1e');
    const isUnfinished =
      start >= 0 &&
      this.#marker.startsWith(all.slice(start, start + this.#marker.length)) &&
      !all.includes('\n', start);
    this.#held = isUnfinished ? all.slice(start) : '';
    const reports = new RegExp(`${this.#marker}(\\d+) (\\d+) (.*)\\n`, 'g');
    return (isUnfinished ? all.slice(0, start) : all).replace(
      reports,
      (_report, n, code, folder) => {
        const watched = this.watchedCommands[Number(n)];
        if (watched && Number(code) !== BROKEN_PIPE)
          Object.assign(watched, { exitCode: Number(code), folder });
        return '';
      },
    );
  };

  get failed(): WatchedCommand | undefined {
    return this.watchedCommands.find(({ exitCode }) => exitCode);
  }

  /**
   * Wraps the command that was added last. Its report goes to descriptor 9, which bypasses pipes,
   * and its exit code is preserved.
   */
  #watched(command: string): string {
    const report = `printf '${this.#marker}%s %s %s\\n' ${this.watchedCommands.length - 1} $tenon_code "$(pwd -P)" >&9`;
    return `{ ${command} 9>&-; tenon_code=$?; ${report}; (exit $tenon_code); }`;
  }
}

/**
 * The line's commands in order, or `undefined` if it has more than lists and pipes of simple
 * commands.
 */
function commandsIn(line: string): Command[] | undefined {
  const commands: Command[] = [];
  let isPlain = line.length < 10_000 && !/<<|\\\n/.test(line);
  const visit = (node: SyntaxNode): void => {
    if (node.type === 'Command') commands.push(node);
    else if (
      node.type === 'Script'
        ? node.errors?.length
        : !/^(Statement|AndOr|Pipeline|Time)$/.test(node.type)
    )
      isPlain = false;
    else if (node.type === 'Statement' && node.background) isPlain = false;
    else forEachChild(node, visit);
  };
  if (isPlain) visit(parse(line));
  return isPlain ? commands : undefined;
}

function textOf({ prefix, name, args }: Command): string {
  const assignments = prefix.filter((it) => it.type === 'Assignment');
  return [...assignments, ...(name ? [name] : []), ...args].map(({ text }) => text).join(' ');
}

/**
 * Whether a redirection or `tee` may write a project file. Logs and temporary files do not count.
 */
function writesSource({ name, args, redirects }: Command): boolean {
  const targets = [
    ...redirects.flatMap(
      (it) => (it.type === 'Redirect' && it.operator !== '<' && it.target) || [],
    ),
    ...(name?.value === 'tee' ? args : []),
  ];
  return targets.some(
    ({ text }) => !/^(\d$|-|\/dev\/|\/tmp\/|"?\$\{?TMPDIR)|\.(log|out)$/.test(text),
  );
}
