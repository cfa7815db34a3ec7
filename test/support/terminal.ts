import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { listProcesses } from '../../src/system/process-tree.js';
import { CLI, eventually } from './command.js';
import { makeFolder } from './folders.js';
import { requireProgram } from './programs.js';

/** Runs the command in a real terminal, which then shows its exit code. */
export function onTerminal(context, user, ...args) {
  return openTerminal(context, user, { args });
}

/** `launcher` is the shell's line, in which `"$@"` is the command. */
export function openTerminal(context, user, { args = [], size = [100, 50], launcher = '"$@"' }) {
  requireProgram(context, 'tmux', '-V');
  const folder = makeFolder();
  const env = { ...user.env, LANG: 'C.UTF-8' };
  const run = (words, input) =>
    execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', join(folder, 's'), ...words], {
      env,
      input,
      encoding: 'utf8',
    });
  const tmux = (...words) => run(words);
  const line = `${launcher}; echo "exit $?"; exec sleep 600`;
  const shell = ['bash', '--norc', '-c', line, 'bash', process.execPath, CLI, ...args];
  const [columns, rows] = size.map(String);
  const record = join(folder, 'record');
  const start = ['new-session', '-d', '-x', columns, '-y', rows, '-c', user.project, ...shell];
  tmux(...start, ';', 'pipe-pane', `cat > '${record}'`);
  const leader = Number(tmux('display-message', '-p', '#{pane_pid}'));
  // The command outlives its terminal by a moment, in which it still writes to its home.
  onTestFinished(() => {
    tmux('kill-server');
    const left = () => listProcesses().filter(({ session }) => session === leader);
    return eventually(() => expect(left()).toEqual([]));
  });

  const screen = () => tmux('capture-pane', '-p');
  const shows = (text) => eventually(() => expect(screen()).toMatch(text));
  return {
    tmux,
    screen,
    shows,
    press: (...keys) => tmux('send-keys', ...keys),
    /** Enters a line in the editor, and waits until that has taken it. */
    async enter(text) {
      const isInEditor = () => screen().trimEnd().split('\n').slice(-10).includes(`› ${text}`);
      tmux('send-keys', '-l', text);
      await eventually(() => expect(isInEditor()).toBe(true));
      tmux('send-keys', 'Enter');
    },
    paste(text, { isMarked = true } = {}) {
      run(['load-buffer', '-'], text);
      tmux('paste-buffer', ...(isMarked ? ['-p'] : []));
    },
    /** With the scrollback, and with wrapped lines joined. */
    everything: () => tmux('capture-pane', '-p', '-J', '-S', '-'),
    /** Every byte that the terminal was sent. */
    sent: () => (existsSync(record) ? readFileSync(record, 'utf8') : ''),
    value: (name) => tmux('display-message', '-p', `#{${name}}`).trim(),
  };
}
