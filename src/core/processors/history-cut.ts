import type { Pin } from '../folds/conversation.js';
import { type ContentPart, type Message, noticeMessage, textContent, textOf } from '../messages.js';
import { clipToTokens, estimateMessages, estimateText } from '../tokens.js';

/** A result clipped to less than this would say nothing. */
const MIN_RESULT_TOKENS = 50;

/**
 * Splits history into what is summarised and what stays, about `budget` tokens of it. The cut
 * falls between rounds, never between a call and its result.
 */
export function cutHistory(
  history: readonly Message[],
  budget: number,
): { older: Message[]; recent: Message[] } {
  // What the user said since the last reply is unanswered, so it stays whatever its size.
  const lastReply = history.findLastIndex(({ role }) => role === 'assistant');
  const lastRequest = history.findLastIndex(isRequest);
  let cut = lastRequest > lastReply ? lastRequest : history.length;
  let tokens = estimateMessages(history.slice(cut));
  for (let index = cut - 1; index >= 0; index--) {
    tokens += estimateMessages(history.slice(index, index + 1));
    if (tokens > budget) break;
    if (history[index]?.role !== 'tool') cut = index;
  }

  // The model has not seen the last round's results yet: better part of them than none.
  if (lastReply >= 0 && cut > lastReply && lastRequest < lastReply) {
    const recent = clipRound(history.slice(lastReply), budget * 1.5);
    if (recent) return { older: history.slice(0, lastReply), recent };
  }
  return { older: history.slice(0, cut), recent: history.slice(cut) };
}

/** The user's requests that left the prompt: the first, and as many of the latest as fit. */
export function quoteRequests(
  requests: readonly ContentPart[][],
  recent: readonly Message[],
  budget: number,
): string {
  const gone = requests.slice(0, requests.length - recent.filter(isRequest).length).map(textOf);
  const [first, ...later] = gone;
  if (first === undefined) return '';
  const opening = clipToTokens(first, later.length > 0 ? budget / 3 : budget);
  const latest: string[] = [];
  let left = budget - estimateText(opening);
  for (const request of later.toReversed()) {
    if (latest.length > 0 && estimateText(request) > left) break;
    latest.unshift(clipToTokens(request, left));
    left -= estimateText(request);
  }
  const skipped = later.length - latest.length;
  const quote = (text: string): string => `<request>\n${text}\n</request>`;
  const gap = skipped > 0 ? [`(${skipped} more, covered by the summary)`] : [];
  return [quote(opening), ...gap, ...latest.map(quote)].join('\n');
}

/** The pins as notices. While they exceed `budget`, the oldest give way to their briefs. */
export function repeatPins(pins: ReadonlyMap<string, Pin>, budget: number): Message[] {
  let excess = [...pins.values()].reduce((sum, { text }) => sum + estimateText(text), -budget);
  return [...pins].map(([key, { text, brief }]) => {
    if (excess <= 0 || brief === undefined) return noticeMessage(text, key);
    excess -= estimateText(text) - estimateText(brief);
    return noticeMessage(brief, key);
  });
}

export function isRequest(message: Message): boolean {
  return message.role === 'user' && !message.notice;
}

function clipRound(round: readonly Message[], budget: number): Message[] | undefined {
  const share = (budget - estimateMessages(round.slice(0, 1))) / Math.max(1, round.length - 1);
  if (share < MIN_RESULT_TOKENS) return undefined;
  return round.map((message) => {
    if (message.role === 'assistant' || estimateMessages([message]) <= share) return message;
    const note = '\n[Shortened to fit the context window. Ask for a smaller part to see the rest.]';
    return {
      ...message,
      content: textContent(clipToTokens(textOf(message.content), share) + note),
    };
  });
}
