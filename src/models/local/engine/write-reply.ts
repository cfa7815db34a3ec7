// One reply: free text at first, and held to the grammar from the moment a call opens.
import { CALL_OPENING } from '../call-format.js';
import type { Loaded } from './load.js';
import type { Job, JobEvent } from './protocol.js';

/** A small model that has begun to repeat itself does not stop. */
const MOST_TOKENS = 4096;
const LEAST_ROOM = 256;
/** Nearly always the likeliest token, since code has to be copied exactly. */
const SAMPLING = { temperature: 0.3, topK: 20, topP: 0.8, seed: 1 };

export class Overflow extends Error {}

export async function writeReply(
  loaded: Loaded,
  job: Job,
  signal: AbortSignal,
  emit: (event: JobEvent) => void,
): Promise<void> {
  const { weights, window } = loaded;
  signal.throwIfAborted();
  const prompt = loaded.template(job);
  const promptTokens = prompt.tokens.length;
  // The runtime would drop the oldest tokens on reaching the window's last few.
  const room = Math.min(window - promptTokens - 8, MOST_TOKENS);
  if (room < LEAST_ROOM) {
    throw new Overflow(`the prompt has ${promptTokens} tokens, and the window ${window}`);
  }
  const cachedTokens = await loaded.cache.read(prompt, signal, (done, total) =>
    emit({ type: 'reading', done, total }),
  );
  if (prompt.isThinking) emit({ type: 'text', text: '<think>' });

  const written = prompt.tokens.slice(-1);
  const say = (text: string): void => emit({ type: 'text', text });
  async function* sample(unread: number[], grammar?: object): AsyncIterable<[string, number]> {
    let shown = written.length;
    const options = { ...SAMPLING, grammarEvaluationState: grammar };
    for await (const token of loaded.sequence.evaluate(unread, options)) {
      signal.throwIfAborted();
      written.push(token);
      const before = written.slice(Math.max(0, shown - 4), shown);
      const text = weights.detokenize(written.slice(shown), true, before);
      // The bytes of one character may be spread over four tokens.
      if (!text.endsWith('\uFFFD') || written.length - shown >= 4) {
        shown = written.length;
        yield [text, token];
      }
      if (written.length > room) return;
    }
  }

  let recent = '';
  let opener: number[] | undefined;
  for await (const [text, token] of sample(prompt.tokens.slice(-1))) {
    recent = recent.slice(-CALL_OPENING.length) + text;
    const at = job.grammar ? recent.indexOf(CALL_OPENING) : -1;
    // A token that reaches beyond the tag is cut back to it.
    const beyond = at < 0 ? 0 : recent.length - at - CALL_OPENING.length;
    say(text.slice(0, text.length - beyond));
    if (at < 0) continue;
    const kept = () => weights.detokenize([token], true).slice(0, -beyond);
    opener = beyond === 0 ? [token] : weights.tokenize(kept(), true, 'trimLeadingSpace');
    break;
  }
  if (job.grammar && opener && written.length <= room) {
    for await (const [text] of sample(opener, await loaded.startGrammar(job.grammar))) say(text);
  }
  const replyTokens = written.length - 1;
  emit({
    type: 'finished',
    promptTokens,
    cachedTokens,
    replyTokens,
    isCutOff: replyTokens >= room,
  });
}
