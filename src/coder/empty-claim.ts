// Weak models describe an edit, and then report it as made.
import { type Message, textOf } from '../core/messages.js';
import type { Tool } from '../core/tool.js';

const CLAIM =
  /\bI(?:['’]ve| have)? (?:now )?(?:added|changed|created|fixed|modified|renamed|replaced|updated)\b(?! no(?:thing)?\b)|\bhere(?:['’]s| is) the (?:corrected|fixed|modified|updated)\b/i;

const NOTES = ['update_todos', 'set_work_context'];

const CORRECTION =
  'No file has changed, since no call of yours has changed one. If the task needs a change, make it ' +
  'now with edit_file or write_file. If not, give your whole answer again.';

/** What to tell a model that speaks of its changes, though it has only ever read. It is told once for each message. */
export function correctEmptyClaim(
  messages: readonly Message[],
  tools: readonly Tool[],
): string | undefined {
  const harmless = [...NOTES, ...tools.filter((it) => it.readOnly).map(({ name }) => name)];
  if (messages.some((it) => it.role === 'tool' && !it.isError && !harmless.includes(it.name)))
    return;
  const turn = messages.slice(messages.findLastIndex((it) => it.role === 'user' && !it.notice) + 1);
  const said = (role: Message['role']): string =>
    textOf(
      turn
        .filter((it) => it.role === role)
        .flatMap<Message['content'][number]>(({ content }) => content),
    );
  return CLAIM.test(said('assistant')) && !said('user').includes(CORRECTION)
    ? CORRECTION
    : undefined;
}
