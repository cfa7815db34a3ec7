// Dispatches submitted input to a shell command, a slash command or the agent.
import { closest, distance } from 'fastest-levenshtein';
import { toName } from '../../../core/definitions.js';
import { messageOf, TenonError } from '../../../core/errors.js';
import type { ChatController } from '../chat-controller.js';
import { paint } from '../draw/style.js';
import { wrapText } from '../draw/text.js';
import { runAndCapture, runWithTerminal } from '../shell.js';
import { helpRows } from './help.js';
import { PROJECT_COMMANDS } from './project.js';
import { SETTINGS_COMMANDS } from './settings.js';
import type { SlashCommand } from './slash-command.js';
import { THREAD_COMMANDS } from './thread.js';

const BUILT_IN: SlashCommand[] = [
  {
    name: 'help',
    description: 'List the commands and the keys',
    run: (chat) => chat.screen.print(helpRows(commandsOf(chat), chat.screen.width)),
  },
  ...THREAD_COMMANDS,
  ...PROJECT_COMMANDS,
  ...SETTINGS_COMMANDS,
  { name: 'quit', description: 'Leave. The thread is kept', run: (chat) => chat.editor.quit() },
];

/** An entry with `prompt` expands to a message for the agent. An entry with `run` is built in. */
export type CommandEntry =
  SlashCommand | { name: string; description: string; prompt(argument: string): string };

/**
 * Lists the built-in commands, the agent's actions and the skills. If names clash, the first wins.
 */
export function commandsOf({ profile, catalogue }: ChatController): CommandEntry[] {
  const withWords = (text: string, gap: string) => (words: string) =>
    words ? text + gap + words : text;
  const actions = (profile?.actions ?? []).map(({ name, description, prompt }) => {
    return {
      name: toName(name),
      description: description ?? prompt,
      prompt: withWords(prompt, '\n\n'),
    };
  });
  const skills = catalogue.skills.map(({ name, description }) => {
    return { name, description, prompt: withWords(`/${name}`, ' ') };
  });
  const all = [...BUILT_IN, ...actions, ...skills];
  return all.filter(({ name }, n) => all.findIndex((it) => it.name === name) === n);
}

/** Carries out what the user entered: a `!command`, a `/command`, or else a message. */
export async function submit(chat: ChatController, text: string, waits?: boolean): Promise<void> {
  // `![…](…)` is Markdown, and `/a/b` is a path.
  const [, bangs, line = ''] = /^(!!?)(?!\[)(.*)$/s.exec(text) ?? [];
  const [, name, argument = ''] = /^\/([^\s/.]+)(?:\s+(.*))?$/s.exec(text.trimEnd()) ?? [];
  if (bangs) return shell(chat, line.trim(), bangs === '!!');
  if (!name) return chat.sendText(text.trim(), waits);
  const entry = find(commandsOf(chat), name.toLowerCase());
  if ('prompt' in entry) return chat.sendText(entry.prompt(argument), waits);
  if (argument && !entry.takes) {
    const fix = 'Enter it alone, or put a space first to send the line as a message.';
    throw new TenonError('usage', `/${entry.name} takes nothing after its name. ${fix}`);
  }
  if (entry.needsIdle) chat.assertIdle(`/${entry.name}`);
  chat.screen.print(['', ...wrapText(text.trim(), chat.screen.width, paint.dim, paint.dim('› '))]);
  const runningCommand = { row: () => paint.dim(`/${entry.name} is at work…`) };
  chat.runningCommands.add(runningCommand);
  const running = (async () => entry.run(chat, argument))().finally(() => {
    chat.runningCommands.delete(runningCommand);
    chat.screen.refresh();
  });
  if (entry.runsInBackground)
    running.catch((error) => chat.screen.printText(messageOf(error), 'red'));
  else await running;
}

function find(entries: readonly CommandEntry[], name: string): CommandEntry {
  const found = entries.find((it) => it.name === name);
  if (found) return found;
  const typed = name.slice(0, 64);
  const meant = typed === 'exit' || typed === 'q' ? 'quit' : typed;
  const names = entries.map((it) => it.name);
  const nearest = closest(meant, names);
  const fix = distance(meant, nearest) <= 2 ? `Did you mean /${nearest}?` : 'See /help.';
  throw new TenonError(
    'usage',
    `There is no command /${typed}. ${fix} To send it as a message, put a space first.`,
  );
}

async function shell(chat: ChatController, command: string, isPrivate: boolean): Promise<void> {
  if (!command) throw new TenonError('usage', 'Put a command after the !, as in: !git status');
  // Changes made during a run would be attributed to the agent, and undone with the run.
  chat.assertIdle('Your command');
  const { screen, place, session } = chat;
  if (isPrivate) await runWithTerminal(screen, command, place.cwd);
  else await session.tell(await chat.threads.controls.mask(await runAndCapture(chat, command)));
}
