// One reply: free text at first, and held to the grammar from the moment a call opens.
import { TenonError } from '../../../core/errors.js';
import { CALL_OPENING, isStrayCall } from '../call-format.js';
import type { Loaded } from './load.js';
import type { ReplyEvent, ReplyRequest } from './protocol.js';

/** A small model that has begun to repeat itself does not stop. */
const MOST_TOKENS = 4096;
const LEAST_ROOM = 256;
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
  const room = Math.min(loaded.window - promptTokens - 8, MOST_TOKENS);
  if (room < LEAST_ROOM) {
    const problem = `the prompt has ${promptTokens} tokens, and the window ${loaded.window}`;
    throw new TenonError('context-overflow', problem);
  }
  const cachedTokens = await loaded.cache.read(prompt, signal, (done, total) =>
    emit({ type: 'reading', done, total }),
  );
  const say = (text: string): void => emit({ type: 'text', text });
  if (prompt.isThinking) say('<think>');

  const writer = new Writer(loaded, prompt.tokens, room, signal);
  if (request.calls) {
    const opener = await writer.writeUntilCall(request.calls.names, say);
    if (opener) await writer.write(opener, say, await loaded.startGrammar(request.calls.grammar));
  } else await writer.write(prompt.tokens.slice(-1), say);
  const replyTokens = writer.count;
  const isCutOff = replyTokens >= room;
  emit({ type: 'finished', promptTokens, cachedTokens, replyTokens, isCutOff });
}

type Say = (text: string) => void;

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

  /** Reads `unread`, and writes from there to the end. */
  async write(unread: number[], say: Say, grammar?: object): Promise<void> {
    for await (const text of this.#sample(unread, grammar)) say(text);
  }

  /** If a call opens, gives the tokens that are still to be read before it. */
  async writeUntilCall(names: readonly string[], say: Say): Promise<number[] | undefined> {
    const { weights, sequence } = this.#loaded;
    const start = this.#prompt.slice(-1);
    let [reply, said] = ['', 0];
    for await (const text of this.#sample(start)) {
      reply += text;
      const at = reply.indexOf(CALL_OPENING, Math.max(0, said - CALL_OPENING.length));
      if (at >= 0) {
        const end = at + CALL_OPENING.length;
        say(reply.slice(said, end));
        return this.#lastTokenLess(reply.length - end);
      }
      const isStray = said === 0 && isStrayCall(reply, names);
      if (isStray === 'maybe') continue;
      if (isStray) break;
      say(reply.slice(said));
      said = reply.length;
    }
    if (said > 0 || isStrayCall(reply, names) !== true) return void say(reply.slice(said));
    // The reply starts again, with the right tag.
    await sequence.adaptStateToTokens(this.#prompt.slice(0, -1), false);
    say(CALL_OPENING);
    return [...start, ...weights.tokenize(CALL_OPENING, true, 'trimLeadingSpace')];
  }

  /** The token that closes a tag may reach some characters beyond it. */
  #lastTokenLess(characters: number): number[] {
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
