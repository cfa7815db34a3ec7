// Weak models describe an edit, and then report it as made.
import { toolsOf } from '../core/loop/start-processors.js';
import { type Message, textOf } from '../core/messages.js';
import type { Run } from '../core/run.js';

const CLAIM =
  /\bI(?:['’]ve| have)? (?:now )?(?:added|changed|created|fixed|implemented|modified|moved|renamed|replaced|updated)\b(?! no(?:thing)?\b)|\bhere(?:['’]s| is) the (?:corrected|fixed|modified|updated)\b/i;

const NOTES = ['update_todos', 'set_work_context'];

const CORRECTION =
  'Code in a reply is not applied, so the files are as they were. Unless the user wanted no change, ' +
  'call edit_file now, with the path, the old_text and the new_text.';

/** For a model that speaks of its changes, though it has only ever read. It is told once, and then the user is. */
export function correctEmptyClaim(run: Run): string | undefined {
  const messages = run.conversation.messages();
  const readers = (toolsOf(run) ?? []).filter((it) => it.readOnly).map(({ name }) => name);
  const mayHaveChanged = (it: Message): boolean =>
    it.role === 'tool' && !it.isError && ![...NOTES, ...readers].includes(it.name);
  if (messages.some(mayHaveChanged)) return undefined;

  const turn = messages.slice(messages.findLastIndex((it) => it.role === 'user' && !it.notice) + 1);
  const said = (role: Message['role']): string =>
    turn.map((it) => (it.role === role ? textOf(it.content) : '')).join('\n');
  if (!CLAIM.test(said('assistant'))) return undefined;
  if (!said('user').includes(CORRECTION)) return CORRECTION;
  run.warn('The model spoke of changes, but no file has changed.');
  return undefined;
}
