// Some small models say which tool they will use, and then print its call as bare JSON.

const CALL = /^[ \t]*\{\s*"name"\s*:\s*"([\w-]+)"\s*,\s*"arguments"/m;
const INTENT = /\b(I['’]ll|I will|I['’]m going to|let me|let['’]s)\b/i;
const ONLY_SHOWS =
  /\b(examples?|for instance|e\.g|would|explain|show|illustrate|demonstrate|not|never)\b|n['’]t\b/i;
const WAITS = /\b(if|once|when|after|until) you\b/i;
const ASKS = /\?|\b(confirm|approv|go[- ]ahead|proceed)/i;

/**
 * Where the line of the first bare call starts, if a sentence before it says that the model is about to make it.
 * A reply that only shows the call, or that leaves the decision to the user, has none.
 */
export function findAnnouncedCall(text: string): number | undefined {
  const call = CALL.exec(text);
  if (!call) return undefined;
  const { index, 1: name = '' } = call;
  const sentences = proseOf(text.slice(0, index)).split(/(?<=[.!?])\s|\n/);
  const at = sentences.findLastIndex(
    (it) => INTENT.test(it) && (it.includes(name) || it.includes('tool call')),
  );
  if (at < 0) return undefined;
  const leadIn = sentences.slice(at).join('\n');
  const closing = proseOf(text).trimEnd().split('\n').at(-1) ?? '';
  const isAsking = !CALL.test(closing) && ASKS.test(closing);
  return ONLY_SHOWS.test(leadIn) || WAITS.test(leadIn) || isAsking ? undefined : index;
}

/** The model's own words, without code blocks and quotations. */
function proseOf(text: string): string {
  const outsideCode = text.split('```').filter((_part, n) => n % 2 === 0);
  return outsideCode.join('\n').replace(/^[ \t]*>.*/gm, '');
}
