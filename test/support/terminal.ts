import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { CLI, eventually } from './command.js';
import { makeFolder } from './folders.js';
import { requireProgram } from './programs.js';

/** Runs the command in a real terminal, which then shows its exit code. */
export function onTerminal(context, user, ...args) {
  requireProgram(context, 'tmux', '-V');
  const socket = join(makeFolder(), 's');
  const tmux = (...words) =>
    execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', socket, ...words], {
      env: { ...user.env, LANG: 'C.UTF-8' },
      encoding: 'utf8',
    });
  const shell = ['sh', '-c', '"$@"; echo "exit $?"; sleep 600', 'sh', process.execPath, CLI];
  tmux('new-session', '-d', '-x', '100', '-y', '50', '-c', user.project, ...shell, ...args);
  onTestFinished(() => void tmux('kill-server'));
  return {
    press: (...keys) => tmux('send-keys', ...keys),
    shows: (text) => eventually(() => expect(tmux('capture-pane', '-p')).toMatch(text)),
    screen: () => tmux('capture-pane', '-p'),
  };
}
