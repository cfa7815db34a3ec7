// Weak models describe an edit, and then report it as made.
import { type Message, textOf } from '../core/messages.js';
import type { Tool } from '../core/tool.js';

const CLAIM =
  /\bI(?:['’]ve| have)? (?:now )?(?:added|changed|created|fixed|modified|renamed|replaced|updated)\b|\bhere(?:['’]s| is) the (?:corrected|fixed|modified|updated)\b/i;

const CORRECTION =
  'No file has changed, since no call of yours has changed one. If the task needs a change, make it ' +
  'now with edit_file or write_file. If not, give your whole answer again.';

/** What to tell a model that speaks of its changes, though it has only ever read. It is told once. */
export function correctEmptyClaim(
  messages: readonly Message[],
  tools: readonly Tool[],
): string | undefined {
  const mayChange = (name: string): boolean => !tools.find((it) => it.name === name)?.readOnly;
  const said = (role: Message['role']): string[] =>
    messages.filter((it) => it.role === role).map(({ content }) => textOf(content));
  if (messages.some((it) => it.role === 'tool' && !it.isError && mayChange(it.name))) return;
  if (said('user').some((text) => text.includes(CORRECTION))) return;
  return said('assistant').some((text) => CLAIM.test(text)) ? CORRECTION : undefined;
}
