// Converts messages to tokens, with the chat template in the model's file.
import { CALL_OPENING, explainCalls } from '../call-format.js';
import type { ReplyRequest } from './protocol.js';
import type { Runtime, Weights } from './runtime.js';

const CHATML =
  '{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n' +
  '{% endfor %}<|im_start|>assistant{{ "\\n" }}';

/** Where a message or a tool goes, by its number. A template that writes a tool as JSON quotes it. */
const SLOT = /"?\uE000(\d+)\uE000"?/;
const slot = (index: number): string => `\uE000${index}\uE000`;

export interface TokenPrompt {
  tokens: number[];
  /** How many tokens come before the first user message. */
  preamble: number;
  /** Whether the template has begun the reply with `<think>`. */
  isThinking: boolean;
}

export type ChatTemplate = (request: ReplyRequest) => TokenPrompt;

export function chatTemplate(
  weights: Weights,
  { Template }: Pick<Runtime, 'Template'>,
): ChatTemplate {
  const { bos, bosString, eosString, shouldPrependBosToken } = weights.tokens;

  /**
   * Renders the template with placeholders, and returns its text and the slot numbers, alternately.
   * The template never sees the messages' content, so a
   * file that holds `<|im_end|>` stays text and cannot end a message. Empty if the template loses a
   * slot, or asks for calls in another format than ours.
   */
  function frame(source: string, { messages, tools, thinks }: ReplyRequest): string[] {
    try {
      const text = new Template(source).render({
        messages: messages.map(({ role }, index) => ({ role, content: slot(index) })),
        ...(tools.length > 0 && { tools: tools.map((_, index) => slot(messages.length + index)) }),
        add_generation_prompt: true,
        enable_thinking: thinks,
        bos_token: bosString ?? '',
        eos_token: eosString ?? '',
      });
      if (tools.length > 0 && !text.includes(`${CALL_OPENING}\n{"name"`)) return [];
      const pieces = text.split(SLOT);
      return pieces.length === (messages.length + tools.length) * 2 + 1 ? pieces : [];
    } catch {
      return [];
    }
  }

  function encode(pieces: string[], { messages, tools }: ReplyRequest): TokenPrompt {
    const slots = [...messages.map(({ content }) => content), ...tools];
    const parts = pieces.map((piece, index) => {
      const isFrame = index % 2 === 0;
      const text = isFrame ? piece : (slots[Number(piece)] ?? '');
      return weights.tokenize(text, isFrame, index > 0 ? 'trimLeadingSpace' : undefined);
    });
    const [opening = []] = parts;
    if (shouldPrependBosToken && bos !== null && opening[0] !== bos) opening.unshift(bos);
    const firstWords = pieces.indexOf(String(messages.findIndex(({ role }) => role === 'user')));
    return {
      tokens: parts.flat(),
      preamble: parts.slice(0, Math.max(0, firstWords)).flat().length,
      isThinking: /<think>\s*$/.test(pieces.at(-1) ?? ''),
    };
  }

  return (request) => {
    const own = weights.fileInfo.metadata.tokenizer?.chat_template ?? CHATML;
    const plain = withToolsInSystem(request);
    for (const form of [request, plain, withoutSystemRole(plain)]) {
      const pieces = frame(own, form);
      if (pieces.length > 0) return encode(pieces, form);
    }
    return encode(frame(CHATML, plain), plain);
  };
}

function withToolsInSystem(request: ReplyRequest): ReplyRequest {
  if (request.tools.length === 0) return request;
  const system = request.messages.filter(({ role }) => role === 'system');
  const content = [...system.map((message) => message.content), explainCalls(request.tools)].join(
    '\n\n',
  );
  const rest = request.messages.slice(system.length);
  return { ...request, tools: [], messages: [{ role: 'system', content }, ...rest] };
}

function withoutSystemRole(request: ReplyRequest): ReplyRequest {
  const [first, second, ...rest] = request.messages;
  if (first?.role !== 'system' || !second) return request;
  const content = `${first.content}\n\n${second.content}`;
  return { ...request, messages: [{ role: second.role, content }, ...rest] };
}
