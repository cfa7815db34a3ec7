// Dispatches submitted input to a shell command, a slash command or the agent.
import { closest, distance } from 'fastest-levenshtein';
import { toName } from '../../../core/definitions.js';
import { messageOf, TenonError } from '../../../core/errors.js';
import type { Chat } from '../chat.js';
import { paint } from '../draw/style.js';
import { prose } from '../draw/text.js';
import { handOver, runInShell } from '../shell.js';
import { CHOICE_COMMANDS } from './choices.js';
import type { Command } from './command.js';
import { helpRows } from './help.js';
import { PROJECT_COMMANDS } from './project.js';
import { THREAD_COMMANDS } from './thread.js';

const BUILT_IN: Command[] = [
  {
    name: 'help',
    about: 'List the commands and the keys',
    run: (chat) => chat.screen.print(helpRows(commandsOf(chat), chat.screen.width)),
  },
  ...THREAD_COMMANDS,
  ...PROJECT_COMMANDS,
  ...CHOICE_COMMANDS,
  { name: 'quit', about: 'Leave. The thread is kept', run: (chat) => chat.editor.quit() },
];

/** An entry with `prompt` expands to a message for the agent. An entry with `run` is built in. */
export type Entry = Command | { name: string; about: string; prompt(argument: string): string };

/**
 * Lists the built-in commands, the agent's actions and the skills. If names clash, the first wins.
 */
export function commandsOf({ profile, catalogue }: Chat): Entry[] {
  const withWords = (text: string, gap: string) => (words: string) =>
    words ? text + gap + words : text;
  const actions = (profile?.actions ?? []).map(({ name, description, prompt }) => {
    return { name: toName(name), about: description ?? prompt, prompt: withWords(prompt, '\n\n') };
  });
  const skills = catalogue.skills.map(({ name, description }) => {
    return { name, about: description, prompt: withWords(`/${name}`, ' ') };
  });
  const all = [...BUILT_IN, ...actions, ...skills];
  return all.filter(({ name }, n) => all.findIndex((it) => it.name === name) === n);
}

/** Carries out what the user entered: a `!command`, a `/command`, or else a message. */
export async function submit(chat: Chat, text: string, waits?: boolean): Promise<void> {
  // `![…](…)` is Markdown, and `/a/b` is a path.
  const [, bangs, line = ''] = /^(!!?)(?!\[)(.*)$/s.exec(text) ?? [];
  const [, name, argument = ''] = /^\/([^\s/.]+)(?:\s+(.*))?$/s.exec(text.trimEnd()) ?? [];
  if (bangs) return shell(chat, line.trim(), bangs === '!!');
  if (!name) return chat.say(text.trim(), waits);
  const entry = find(commandsOf(chat), name.toLowerCase());
  if ('prompt' in entry) return chat.say(entry.prompt(argument), waits);
  if (entry.needsIdle) chat.assertIdle(`/${entry.name}`);
  chat.screen.print(['', ...prose(text.trim(), chat.screen.width, paint.dim, paint.dim('› '))]);
  const errand = { row: () => paint.dim(`/${entry.name} is at work…`) };
  chat.errands.add(errand);
  const running = (async () => entry.run(chat, argument))().finally(() => {
    chat.errands.delete(errand);
    chat.screen.refresh();
  });
  if (entry.onlyShows) running.catch((error) => chat.screen.say(messageOf(error), 'red'));
  else await running;
}

function find(entries: readonly Entry[], name: string): Entry {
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

async function shell(chat: Chat, command: string, isPrivate: boolean): Promise<void> {
  if (!command) throw new TenonError('usage', 'Put a command after the !, as in: !git status');
  // Changes made during a run would be attributed to the agent, and undone with the run.
  chat.assertIdle('Your command');
  const { screen, place, session } = chat;
  if (isPrivate) await handOver(screen, command, place.cwd);
  else await session.tell(await chat.threads.workbench.mask(await runInShell(chat, command)));
}
