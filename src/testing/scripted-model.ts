import { abortable } from '../core/abort.js';
import { TenonError } from '../core/errors.js';
import type { JsonObject } from '../core/json.js';
import type { AssistantPart } from '../core/messages.js';
import type { Model, ModelReply, ModelRequest } from '../core/model.js';
import { estimateMessages, estimatePreamble } from '../core/tokens.js';
import { NO_USAGE, type Usage } from '../core/usage.js';

/** One reply of the model. A string is text alone, and an error is thrown. */
export type ScriptedReply =
  | string
  | Error
  | {
      text?: string;
      reasoning?: string;
      calls?: readonly { name: string; input?: JsonObject; id?: string }[];
      finish?: ModelReply['finish'];
      /** By default, an estimate of the tokens and no cost. */
      usage?: Partial<Usage>;
    };

/** Decides on a reply. `index` counts requests from 0. */
export type Responder = (
  request: ModelRequest,
  index: number,
) => ScriptedReply | Promise<ScriptedReply>;

export interface ScriptedModel extends Model {
  /** Every request it was sent, in order. */
  readonly requests: readonly ModelRequest[];
  /** Throws unless every reply of the script was used. */
  assertDone(): void;
}

/** A model for tests. It plays a list of replies in order, or asks a function for each. */
export function scriptedModel(
  script: readonly (ScriptedReply | Responder)[] | Responder,
  options: { id?: string; contextWindow?: number } = {},
): ScriptedModel {
  const { id = 'scripted/model', contextWindow = 200_000 } = options;
  const requests: ModelRequest[] = [];
  return {
    id,
    requests,
    contextWindow: async () => contextWindow,

    async generate(request, { signal, onEvent }) {
      const index = requests.push(request) - 1;
      const entry = typeof script === 'function' ? script : script[index];
      if (entry === undefined) {
        const counts = `it has ${script.length} replies, and this is request ${index + 1}`;
        throw new TenonError('model', `The script has run out: ${counts}.`);
      }
      const scripted = typeof entry === 'function' ? entry(request, index) : entry;
      const reply = toReply(await abortable(Promise.resolve(scripted), signal), request, index, id);
      for (const part of reply.content) {
        if (part.type === 'tool-call') continue;
        for (const text of part.text.split(/(?<=\s)(?=\S)/)) {
          onEvent({ type: `${part.type}.delta`, text });
        }
      }
      return reply;
    },

    assertDone() {
      if (typeof script === 'function' || requests.length >= script.length) return;
      throw new Error(
        `Only ${requests.length} of the ${script.length} scripted replies were used.`,
      );
    },
  };
}

function toReply(
  scripted: ScriptedReply,
  request: ModelRequest,
  index: number,
  model: string,
): ModelReply {
  if (scripted instanceof Error) throw scripted;
  const reply = typeof scripted === 'string' ? { text: scripted } : scripted;
  const content: AssistantPart[] = [];
  if (reply.reasoning) content.push({ type: 'reasoning', text: reply.reasoning });
  if (reply.text) content.push({ type: 'text', text: reply.text });
  for (const [n, { name, input = {}, id }] of (reply.calls ?? []).entries()) {
    content.push({ type: 'tool-call', id: id ?? `call_${index + 1}_${n + 1}`, name, input });
  }
  const inputTokens =
    reply.usage?.inputTokens ?? estimatePreamble(request) + estimateMessages(request.messages);
  const outputTokens = estimateMessages([{ role: 'assistant', content }]);
  const usage = { ...NO_USAGE, inputTokens, outputTokens, ...reply.usage };
  return { content, finish: reply.finish ?? 'stop', usage, model };
}
