// One reply: free text at first, and constrained by the grammar from the moment a call opens.
import { TenonError } from '../../../core/errors.js';
import { CALL_OPENING, isStrayCall } from '../call-format.js';
import type { Loaded } from './load.js';
import type { ReplyEvent, ReplyRequest } from './protocol.js';

/** A small model that has begun to repeat itself does not stop. */
const MAX_TOKENS = 4096;
const MIN_ROOM = 256;
/** Nearly always the likeliest token, since code has to be copied exactly. */
const SAMPLING = { temperature: 0.3, topK: 20, topP: 0.8, seed: 1 };

export async function writeReply(
  loaded: Loaded,
  request: ReplyRequest,
  signal: AbortSignal,
  emit: (event: ReplyEvent) => void,
): Promise<void> {
  signal.throwIfAborted();
  const prompt = loaded.template(request);
  const promptTokens = prompt.tokens.length;
  // The runtime would drop the oldest tokens on reaching the window's last few.
  const room = Math.min(loaded.window - promptTokens - 8, MAX_TOKENS);
  if (room < MIN_ROOM) {
    const problem = `the prompt has ${promptTokens} tokens, and the window ${loaded.window}`;
    throw new TenonError('context-overflow', problem);
  }
  const cachedTokens = await loaded.cache.read(prompt, signal, (done, total) =>
    emit({ type: 'reading', done, total }),
  );
  const onText = (text: string): void => emit({ type: 'text', text });
  if (prompt.isThinking) onText('<think>');

  const writer = new Writer(loaded, prompt.tokens, room, signal);
  if (request.calls) {
    const opener = await writer.writeUntilCall(request.calls.names, onText);
    if (opener)
      await writer.write(opener, onText, await loaded.startGrammar(request.calls.grammar));
  } else await writer.write(prompt.tokens.slice(-1), onText);
  const replyTokens = writer.count;
  const isCutOff = replyTokens >= room;
  emit({ type: 'finished', promptTokens, cachedTokens, replyTokens, isCutOff });
}

type OnText = (text: string) => void;

class Writer {
  readonly #loaded: Loaded;
  readonly #prompt: number[];
  readonly #room: number;
  readonly #signal: AbortSignal;
  readonly #written: number[] = [];

  constructor(loaded: Loaded, prompt: number[], room: number, signal: AbortSignal) {
    this.#loaded = loaded;
    this.#prompt = prompt;
    this.#room = room;
    this.#signal = signal;
  }

  get count(): number {
    return this.#written.length;
  }

  /** Evaluates `unread`, and then generates until the reply ends. */
  async write(unread: number[], onText: OnText, grammar?: object): Promise<void> {
    for await (const text of this.#sample(unread, grammar)) onText(text);
  }

  /** Generates until a call opens, and returns the tokens to evaluate next. Undefined if none opens. */
  async writeUntilCall(names: readonly string[], onText: OnText): Promise<number[] | undefined> {
    const { weights, sequence } = this.#loaded;
    const start = this.#prompt.slice(-1);
    let [reply, emitted] = ['', 0];
    for await (const text of this.#sample(start)) {
      reply += text;
      const at = reply.indexOf(CALL_OPENING, Math.max(0, emitted - CALL_OPENING.length));
      if (at >= 0) {
        const end = at + CALL_OPENING.length;
        onText(reply.slice(emitted, end));
        return this.#lastTokenTrimmed(reply.length - end);
      }
      const isStray = emitted === 0 && isStrayCall(reply, names);
      if (isStray === 'maybe') continue;
      if (isStray) break;
      onText(reply.slice(emitted));
      emitted = reply.length;
    }
    if (emitted > 0 || isStrayCall(reply, names) !== true) return void onText(reply.slice(emitted));
    // The reply starts again, with the right tag.
    await sequence.adaptStateToTokens(this.#prompt.slice(0, -1), false);
    onText(CALL_OPENING);
    return [...start, ...weights.tokenize(CALL_OPENING, true, 'trimLeadingSpace')];
  }

  /** The token that closes a tag may reach some characters beyond it. */
  #lastTokenTrimmed(characters: number): number[] {
    const { weights } = this.#loaded;
    const last = this.#written.slice(-1);
    if (characters === 0) return last;
    const kept = weights.detokenize(last, true).slice(0, -characters);
    return weights.tokenize(kept, true, 'trimLeadingSpace');
  }

  async *#sample(unread: number[], grammar?: object): AsyncIterable<string> {
    const { weights, sequence } = this.#loaded;
    const written = this.#written;
    let shown = written.length;
    if (shown >= this.#room) return;
    const options = { ...SAMPLING, grammarEvaluationState: grammar };
    for await (const token of sequence.evaluate(unread, options)) {
      this.#signal.throwIfAborted();
      written.push(token);
      // Some tokenizers drop the space that starts a text.
      const before = shown > 0 ? written.slice(shown - 1, shown) : [];
      const text = weights.detokenize(written.slice(shown), true, before);
      // The bytes of one character may be spread over four tokens.
      if (!text.endsWith('\uFFFD') || written.length - shown >= 4) {
        shown = written.length;
        yield text;
      }
      if (written.length >= this.#room) return;
    }
  }
}
