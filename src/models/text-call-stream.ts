import type { ToolSpec } from '../core/model.js';
import { newCallId } from './call-ids.js';
import type { StreamPart } from './driver.js';
import { findTextCalls, OPENINGS } from './text-calls.js';

const ID = 'text';
const WHOLE_REPLY_OPENINGS = ['{', '[', '```json', '```xml', '```\n'];

/**
 * Turns calls written as text into real ones, in a reply that has no others. Text that may be a
 * call is held back until the reply ends, so that the user is never shown one.
 */
export async function* withTextCalls(
  parts: AsyncIterable<StreamPart>,
  tools: readonly ToolSpec[],
): AsyncIterable<StreamPart> {
  if (tools.length === 0) return yield* parts;
  const text = new HeldText();
  let hasCalls = false;

  for await (const part of parts) {
    hasCalls ||= part.type === 'tool-call' || part.type === 'tool-input-start';
    if (part.type === 'text-delta') yield { ...part, id: ID, delta: text.add(part.delta) };
    else if (part.type === 'finish') {
      const found = hasCalls ? undefined : findTextCalls(text.shown + text.held, tools);
      const prose = text.held.slice(0, found && Math.max(0, found.start - text.shown.length));
      if (prose) yield { type: 'text-delta', id: ID, delta: prose };
      for (const { name, json } of found?.calls ?? []) {
        yield { type: 'tool-call', toolCallId: newCallId(), toolName: name, input: json };
      }
      yield part;
    } else if (part.type !== 'text-start' && part.type !== 'text-end') yield part;
  }
}

class HeldText {
  shown = '';
  held = '';
  #holdsAll = false;

  /** Takes a delta, and gives the text that is now known not to be a call. */
  add(delta: string): string {
    this.held += delta;
    if (this.#holdsAll) return '';
    const safe = this.held.slice(0, this.#safeLength());
    this.shown += safe;
    this.held = this.held.slice(safe.length);
    return safe;
  }

  #safeLength(): number {
    if (this.shown === '' && this.#mayOpen(this.held.trimStart(), WHOLE_REPLY_OPENINGS)) return 0;
    for (const { index } of this.held.matchAll(/</g)) {
      if (this.#mayOpen(this.held.slice(index), OPENINGS)) return index;
    }
    return this.held.length;
  }

  #mayOpen(text: string, openings: string[]): boolean {
    this.#holdsAll = openings.some((opening) => text.startsWith(opening));
    return this.#holdsAll || openings.some((opening) => opening.startsWith(text));
  }
}
