// What the engine writes, split into reasoning, text and calls.
import { newCallId } from '../call-ids.js';
import type { StreamPart } from '../driver.js';
import { CALL_OPENING, readCalls } from './call-format.js';
import type { ReplyEvent } from './engine/protocol.js';
import type { Progress } from './progress.js';

type Section = 'start' | 'reasoning' | 'text' | 'calls';

export async function* replyParts(
  events: AsyncIterable<ReplyEvent>,
  hasTools: boolean,
  { report }: Pick<Progress, 'report'>,
): AsyncIterable<StreamPart> {
  const reply = new Sections(hasTools);
  for await (const event of events) {
    if (event.type === 'reading')
      report(`Reading the prompt (${event.done} of ${event.total} tokens)`);
    else if (event.type === 'text') yield* reply.add(event.text);
    else {
      const { promptTokens: total, cachedTokens: cacheRead, replyTokens, isCutOff } = event;
      yield* reply.end();
      yield {
        type: 'finish',
        finishReason: { unified: isCutOff ? 'length' : 'stop', raw: undefined },
        usage: {
          inputTokens: { total, noCache: total - cacheRead, cacheRead, cacheWrite: 0 },
          outputTokens: { total: replyTokens, text: undefined, reasoning: undefined },
        },
      };
    }
  }
}

class Sections {
  /** The tags that end each section, and the section that each one starts. */
  readonly #exits: Record<Section, [tag: string, next: Section][]>;
  #section: Section = 'start';
  /** Text that may turn out to be a tag or the space around one. In the last section, the calls. */
  #held = '';

  constructor(hasTools: boolean) {
    const call: [string, Section][] = hasTools ? [[CALL_OPENING, 'calls']] : [];
    this.#exits = {
      start: [['<think>', 'reasoning'], ...call],
      reasoning: [['</think>', 'start'], ...call],
      text: call,
      calls: [],
    };
  }

  *add(text: string): Iterable<StreamPart> {
    this.#held += text;
    // No call has this id. The part only shows that the model is still writing.
    if (this.#section === 'calls') return yield { type: 'tool-input-delta', id: '', delta: text };
    if (this.#section === 'start') this.#held = this.#held.trimStart();
    const exits = this.#exits[this.#section];
    const opens = (rest: string): boolean =>
      exits.some(([tag]) => tag.startsWith(rest) || rest.startsWith(tag));
    if (this.#section === 'start' && !opens(this.#held)) {
      this.#section = 'text';
      return yield* this.add('');
    }
    const brackets = [...this.#held.matchAll(/</g)].map(({ index }) => index);
    const at = brackets.find((index) => opens(this.#held.slice(index)));
    yield* this.#release(this.#held.slice(0, at).trimEnd().length);
    const rest = this.#held.trimStart();
    const exit = exits.find(([tag]) => rest.startsWith(tag));
    if (!exit) return;
    [this.#held, this.#section] = ['', exit[1]];
    yield* this.add(rest.slice(exit[0].length));
  }

  *end(): Iterable<StreamPart> {
    if (this.#section !== 'calls') return yield* this.#release(this.#held.trimEnd().length);
    for (const { name, input } of readCalls(this.#held)) {
      yield { type: 'tool-call', toolCallId: newCallId(), toolName: name, input };
    }
  }

  *#release(length: number): Iterable<StreamPart> {
    const delta = this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
    const kind = this.#section === 'reasoning' ? 'reasoning' : 'text';
    if (delta) yield { type: `${kind}-delta`, id: kind, delta };
  }
}
