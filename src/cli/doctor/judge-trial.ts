// Judges each ability of a model from the requests of a trial run.
import { preview } from '../../core/clip.js';
import { type AssistantPart, callsOf, textOf } from '../../core/messages.js';
import type { Effort, ModelReply } from '../../core/model.js';
import { counted } from '../../core/wording.js';
import type { ModelFacts } from '../../models/facts.js';
import { describeCount } from '../output/describe.js';
import { EVIDENCE, type Exchange, type Trial } from './trial-run.js';

export type Ability = 'requests' | 'tool call' | 'parallel' | 'reasoning' | 'image' | 'cache';

/** `unproven`: the service accepted everything, but the model did not do what shows the ability. */
export type Finding = [
  result: 'passed' | 'failed' | 'unproven' | 'does not apply' | 'not tried',
  why: string,
];

export interface Judged extends Trial {
  facts: ModelFacts;
  effort: Effort | undefined;
  /** Whether later requests carry the reasoning of a reply. */
  replays(content: AssistantPart[]): Promise<boolean>;
}

/** Statuses that blame the request. A wrong key, a wrong name or an outage has another. */
const REFUSED = /\bHTTP (400|413|422)\b/;
const SIGNS_REASONING = /^(claude|gemini|gpt-\d)/;
const NOT_TRIED: Finding = ['not tried', 'the run did not get that far'];

export async function judgeTrial(trial: Judged): Promise<Record<Ability, Finding>> {
  const replies = trial.exchanges.flatMap(({ reply }) => reply ?? []);
  const findings: Record<Ability, Finding> = {
    requests: ['passed', `${counted(replies.length, 'request')} with a run's prompt and tools`],
    'tool call': judgeToolCall(trial, replies),
    parallel: judgeParallel(trial, replies),
    reasoning: await judgeReasoning(trial, replies),
    image: judgeImage(trial),
    cache: judgeCache(trial, replies),
  };
  // A refusal outranks what the replies show, because Tenon may have got them by leaving something out.
  for (const [index, exchange] of trial.exchanges.entries()) {
    const { refusals, error } = exchange;
    for (const text of [...refusals, ...(error ? [error] : [])]) {
      const isRefusal = text !== error || REFUSED.test(text);
      const ability = isRefusal ? blamed(text, exchange, trial.exchanges[index - 1]) : 'requests';
      if (ability === 'image' && trial.facts.vision === undefined) {
        findings.image = ['does not apply', `the model does not seem to take images. ${text}`];
      } else {
        findings[ability] = [
          'failed',
          isRefusal ? `the service refused Tenon's request. ${text}` : text,
        ];
      }
    }
  }
  if (replies.length === 0 && findings.requests[0] === 'passed') {
    findings.requests = ['failed', trial.ending ?? 'no request was made'];
  }
  return findings;
}

/** Whether the price list has a lower price for cached tokens. */
export function hasCache({ rates }: ModelFacts): boolean {
  return rates !== undefined && rates[2] > 0 && rates[2] < rates[0];
}

/** Blames what the service's words name, or else what this request was the first to hold. */
function blamed(text: string, exchange: Exchange, previous: Exchange | undefined): Ability {
  // The text starts with the model's id, which may have any of these words.
  const words = text.replace(/^\S+/, '');
  if (/cache/i.test(words)) return 'cache';
  if (!previous?.reply) return 'requests';
  if (/reasoning|thinking|thought|signature/i.test(words)) return 'reasoning';
  if (exchange.hasImage && !previous.hasImage) return 'image';
  return callsOf(previous.reply.content).length > 1 ? 'parallel' : 'tool call';
}

function judgeToolCall(trial: Judged, replies: readonly ModelReply[]): Finding {
  const [first] = replies;
  if (!first) return NOT_TRIED;
  const calls = replies.flatMap(({ content }) => callsOf(content));
  if (calls.length === 0) {
    const causes = 'Either it cannot call tools, or its server does not pass them on.';
    return [
      'failed',
      `the request was accepted, but the model made no call. ${quote(first)} ${causes}`,
    ];
  }
  if (calls.every(({ problem }) => problem)) {
    return [
      'failed',
      `the request was accepted, but the call's arguments were ${calls[0]?.problem}`,
    ];
  }
  if (repeats(replies, EVIDENCE.word) || repeats(replies, EVIDENCE.picture)) {
    return ['passed', 'the model called read_file, and used the result'];
  }
  if (replies.length < 2) return ['unproven', 'the model made a call, but the run ended there'];
  return ['unproven', `the model's later replies do not show the result. ${lastWords(trial)}`];
}

function judgeParallel(trial: Judged, replies: readonly ModelReply[]): Finding {
  const most = Math.max(0, ...replies.map(({ content }) => callsOf(content).length));
  if (most === 0 || replies.length < 2) return NOT_TRIED;
  if (most === 1)
    return ['unproven', 'the model chose to make one call at a time, which works too'];
  if (repeats(replies, EVIDENCE.word) && repeats(replies, EVIDENCE.picture)) {
    return ['passed', `${most} calls in one reply, and the model used both results`];
  }
  return [
    'unproven',
    `${most} calls and their results were accepted, but the model did not repeat both. ${lastWords(trial)}`,
  ];
}

async function judgeReasoning(trial: Judged, replies: readonly ModelReply[]): Promise<Finding> {
  // Gemini keeps its reasoning in a signature on the call.
  const isSigned = (part: AssistantPart) =>
    part.type === 'tool-call' && /signature/i.test(JSON.stringify(part.opaque ?? {}));
  const hasReasoned = (part: AssistantPart) => part.type === 'reasoning' || isSigned(part);
  // Nothing follows the last reply, so it was never sent back.
  const parts = replies.slice(0, -1).flatMap(({ content }) => content);
  if (!parts.some(hasReasoned)) {
    const { efforts } = trial.facts;
    if (efforts?.length === 0) return ['does not apply', 'the model does not reason'];
    if (replies.length < 2) return NOT_TRIED;
    if (trial.effort === 'none') return ['does not apply', 'the effort is none'];
    if (!efforts)
      return ['does not apply', 'the model showed no reasoning, and Tenon knows of none'];
    return ['unproven', 'the model showed no reasoning before its calls. Try --effort high'];
  }
  if (parts.some(isSigned) || (await trial.replays(parts))) {
    return ['passed', 'sent back with the next request, and accepted'];
  }
  if (!SIGNS_REASONING.test(trial.facts.listedAs ?? '')) {
    return [
      'does not apply',
      'this API takes back only signed reasoning, and the model signs none',
    ];
  }
  return [
    'failed',
    'it came without the signature or encrypted content that Tenon needs to send it back. A gateway may be removing that',
  ];
}

function judgeImage(trial: Judged): Finding {
  const { vision } = trial.facts;
  if (vision === false) return ['does not apply', 'the model cannot see images'];
  const seen = trial.exchanges.flatMap(({ hasImage, reply }) => (hasImage && reply) || []);
  if (seen.some(({ content }) => EVIDENCE.colours.test(textOf(content)))) {
    return ['passed', 'the model named the colours of a picture from read_file'];
  }
  const last = trial.exchanges.at(-1)?.reply;
  if (!last) return NOT_TRIED;
  if (seen.length === 0) return ['unproven', 'the model did not read the picture'];
  if (callsOf(last.content).length > 0)
    return ['unproven', `the picture was accepted. ${lastWords(trial)}`];
  const why = `the picture was accepted, but the model did not name yellow, blue and red. ${quote(last)}`;
  return vision ? ['failed', `${why} A gateway may be removing images.`] : ['unproven', why];
}

function judgeCache({ facts }: Judged, replies: readonly ModelReply[]): Finding {
  const hit = replies.findLast(({ usage }) => usage.cacheReadTokens > 0)?.usage;
  if (hit) {
    const [read, all] = [hit.cacheReadTokens, hit.inputTokens].map(describeCount);
    return ['passed', `${read} of a request's ${all} tokens came from the cache`];
  }
  if (replies.length < 2) return NOT_TRIED;
  if (!hasCache(facts))
    return ['does not apply', 'no hit was reported, and Tenon knows of no cache'];
  if (replies.some(({ usage }) => usage.cacheWriteTokens > 0)) {
    return [
      'failed',
      'the prompt was written to the cache, but never read from it. A gateway may be changing the prompt, or spreading requests over accounts',
    ];
  }
  // A service that charges for writing caches whatever it is asked to. The others promise nothing.
  const [input = 0, , , write = 0] = facts.rates ?? [];
  return write > input
    ? [
        'failed',
        'nothing was cached, so each step of a run pays for the whole prompt. A gateway may be removing the cache markers, or the counts',
      ]
    : ['unproven', 'no hit was reported. This service caches when it can, so try again'];
}

function repeats(replies: readonly ModelReply[], evidence: string): boolean {
  return replies.some(({ content }) => JSON.stringify(content).toLowerCase().includes(evidence));
}

function lastWords({ exchanges, ending }: Trial): string {
  const last = exchanges.at(-1)?.reply;
  return last ? (ending ?? quote(last)) : 'The run ended first.';
}

function quote({ content, finish }: ModelReply): string {
  if (finish === 'refusal') return 'The model declined to answer.';
  if (finish === 'length') return 'Its reply reached the output limit.';
  return `It said "${preview(textOf(content), 120)}".`;
}
