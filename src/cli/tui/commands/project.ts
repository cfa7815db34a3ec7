// Slash commands for the project's files and MCP servers.
import { TenonError } from '../../../core/errors.js';
import { textContent } from '../../../core/messages.js';
import { withheldNote } from '../../../project/tools/results.js';
import { describeServer, NO_SERVERS } from '../../output/servers.js';
import type { Line } from '../../output/terminal.js';
import type { Chat } from '../chat.js';
import { paint } from '../draw/style.js';
import { prose } from '../draw/text.js';
import { showDetails } from '../thread/details.js';
import type { Command } from './command.js';
import { UNDO_COMMANDS } from './undo.js';

/** A longer diff opens in the pager instead of being printed. */
const MAX_PRINTED_ROWS = 400;

const INIT = `Draft an AGENTS.md at the root of this project, or improve the one that is there. \
It is read by coding agents before every task, so keep it under 40 lines. Read the README, the \
manifests, the CI settings and some of the code first. Give the exact commands to build, lint and \
test (a single test too), what lives where, and the conventions that a newcomer would get wrong. \
State only what you have seen in the files, and change no other file.`;

export const PROJECT_COMMANDS: Command[] = [
  { name: 'diff', about: 'Show what is not committed', onlyShows: true, run: showDiff },
  ...UNDO_COMMANDS,
  {
    name: 'add-dir',
    about: 'Let the agent read and change another folder',
    async run({ threads, screen }, argument) {
      if (!argument)
        throw new TenonError('usage', 'Name a folder, as in: /add-dir ../design-system');
      // Terminals quote or escape the path of a folder that is dropped on them.
      const path = argument.replace(/^(["'])(.*)\1$/, '$2').replaceAll('\\ ', ' ');
      const folder = await threads.workbench.addFolder(path);
      screen.say(`The agent can read and change ${folder}, until you quit.`, 'dim');
    },
  },
  {
    name: 'mcp',
    about: 'Show the MCP servers and their tools',
    onlyShows: true,
    async run(chat) {
      const states = await chat.threads.workbench.servers();
      const untrusted = chat.untrustedServers.map((name) => ({
        name,
        state: 'untrusted' as const,
      }));
      const lines = [...states, ...untrusted].flatMap((it) => describeServer(it));
      print(chat, lines.length > 0 ? lines : [[NO_SERVERS, 'dim']]);
    },
  },
  {
    name: 'init',
    about: 'Have the agent draft an AGENTS.md',
    needsIdle: true,
    run(chat) {
      chat.setAgent('agent');
      return chat.send(textContent(INIT));
    },
  },
];

async function showDiff({ threads, session, screen, drawDiff }: Chat): Promise<void> {
  const { patch, withheld, isCut } = await threads.workbench.diff(session.thread?.id);
  const rows = patch ? await drawDiff(patch, screen.width) : [];
  if (rows.length > MAX_PRINTED_ROWS) {
    await showDetails(screen, [{ title: paint.bold('Not committed'), rows: () => rows }]);
  } else if (patch) screen.print(['', ...rows]);
  if (!patch && withheld.length === 0) screen.say('Nothing has changed.', 'dim');
  if (withheld.length > 0) screen.say(withheldNote(withheld), 'dim');
  if (isCut) screen.say('The diff was too long to show in full.', 'yellow');
}

function print({ screen }: Chat, lines: readonly Line[]): void {
  screen.print([
    '',
    ...lines.flatMap(([text, tone]) => prose(text, screen.width, paint[tone ?? 'plain'])),
  ]);
}
