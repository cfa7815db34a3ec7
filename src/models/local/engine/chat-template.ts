// Turns become tokens by the template in the model's file.
import type { Job, Turn } from './protocol.js';
import type { Runtime, Weights } from './runtime.js';

const CHATML =
  '{% for turn in messages %}<|im_start|>{{ turn.role }}\n{{ turn.content }}<|im_end|>\n' +
  '{% endfor %}<|im_start|>assistant{{ "\\n" }}';

export interface TokenPrompt {
  tokens: number[];
  /** How many of them end with the system prompt and the tools. */
  preamble: number;
  /** Whether the template has begun the reply with `<think>`. */
  isThinking: boolean;
}

export type ChatTemplate = (job: Job) => TokenPrompt;

export function chatTemplate(
  weights: Weights,
  { Template }: Pick<Runtime, 'Template'>,
): ChatTemplate {
  const { bos, bosString, eosString, shouldPrependBosToken } = weights.tokens;

  /**
   * The template's own text and the turns' numbers, alternately. It never sees their content, so a
   * file that holds `<|im_end|>` stays text and cannot end a turn. Empty if it loses a turn.
   */
  function frame(source: string, turns: Turn[], thinks: boolean): string[] {
    try {
      const pieces = new Template(source)
        .render({
          messages: turns.map(({ role }, index) => ({ role, content: `\uE000${index}\uE000` })),
          add_generation_prompt: true,
          enable_thinking: thinks,
          bos_token: bosString ?? '',
          eos_token: eosString ?? '',
        })
        .split('\uE000');
      return pieces.length === turns.length * 2 + 1 ? pieces : [];
    } catch {
      return [];
    }
  }

  function encode(pieces: string[], turns: Turn[]): TokenPrompt {
    const parts = pieces.map((piece, index) => {
      const isFrame = index % 2 === 0;
      const text = isFrame ? piece : (turns[Number(piece)]?.content ?? '');
      return weights.tokenize(text, isFrame, index > 0 ? 'trimLeadingSpace' : undefined);
    });
    const [opening = []] = parts;
    if (shouldPrependBosToken && bos !== null && opening[0] !== bos) opening.unshift(bos);
    return {
      tokens: parts.flat(),
      preamble: turns[0]?.role === 'system' ? parts.slice(0, 2).flat().length : 0,
      isThinking: /<think>\s*$/.test(pieces.at(-1) ?? ''),
    };
  }

  return ({ turns, thinks }) => {
    const own = weights.fileInfo.metadata.tokenizer?.chat_template ?? CHATML;
    for (const form of [turns, withoutSystemRole(turns)]) {
      const pieces = frame(own, form, thinks);
      if (pieces.length > 0) return encode(pieces, form);
    }
    return encode(frame(CHATML, turns, thinks), turns);
  };
}

function withoutSystemRole(turns: Turn[]): Turn[] {
  const [first, second, ...rest] = turns;
  if (first?.role !== 'system' || !second) return turns;
  return [{ role: second.role, content: `${first.content}\n\n${second.content}` }, ...rest];
}
