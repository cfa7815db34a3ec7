// Turns become tokens by the template in the model's file.
import { CALL_OPENING, explainCalls } from '../call-format.js';
import type { Job } from './protocol.js';
import type { Runtime, Weights } from './runtime.js';

const CHATML =
  '{% for turn in messages %}<|im_start|>{{ turn.role }}\n{{ turn.content }}<|im_end|>\n' +
  '{% endfor %}<|im_start|>assistant{{ "\\n" }}';

/** Where a turn or a tool goes, by its number. A template that writes a tool as JSON quotes it. */
const SLOT = /"?\uE000(\d+)\uE000"?/;
const slot = (index: number): string => `\uE000${index}\uE000`;

export interface TokenPrompt {
  tokens: number[];
  /** How many of them come before the user's first words. */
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
   * The template's own text and the slots' numbers, alternately. It never sees their content, so a
   * file that holds `<|im_end|>` stays text and cannot end a turn. Empty if the template loses a
   * slot, or asks for calls in another format than ours.
   */
  function frame(source: string, { turns, tools, thinks }: Job): string[] {
    try {
      const text = new Template(source).render({
        messages: turns.map(({ role }, index) => ({ role, content: slot(index) })),
        ...(tools.length > 0 && { tools: tools.map((_, index) => slot(turns.length + index)) }),
        add_generation_prompt: true,
        enable_thinking: thinks,
        bos_token: bosString ?? '',
        eos_token: eosString ?? '',
      });
      if (tools.length > 0 && !text.includes(`${CALL_OPENING}\n{"name"`)) return [];
      const pieces = text.split(SLOT);
      return pieces.length === (turns.length + tools.length) * 2 + 1 ? pieces : [];
    } catch {
      return [];
    }
  }

  function encode(pieces: string[], { turns, tools }: Job): TokenPrompt {
    const slots = [...turns.map(({ content }) => content), ...tools];
    const parts = pieces.map((piece, index) => {
      const isFrame = index % 2 === 0;
      const text = isFrame ? piece : (slots[Number(piece)] ?? '');
      return weights.tokenize(text, isFrame, index > 0 ? 'trimLeadingSpace' : undefined);
    });
    const [opening = []] = parts;
    if (shouldPrependBosToken && bos !== null && opening[0] !== bos) opening.unshift(bos);
    const firstWords = pieces.indexOf(String(turns.findIndex(({ role }) => role === 'user')));
    return {
      tokens: parts.flat(),
      preamble: parts.slice(0, Math.max(0, firstWords)).flat().length,
      isThinking: /<think>\s*$/.test(pieces.at(-1) ?? ''),
    };
  }

  return (job) => {
    const own = weights.fileInfo.metadata.tokenizer?.chat_template ?? CHATML;
    const plain = withToolsInSystem(job);
    for (const form of [job, plain, withoutSystemRole(plain)]) {
      const pieces = frame(own, form);
      if (pieces.length > 0) return encode(pieces, form);
    }
    return encode(frame(CHATML, plain), plain);
  };
}

function withToolsInSystem(job: Job): Job {
  if (job.tools.length === 0) return job;
  const system = job.turns.filter(({ role }) => role === 'system');
  const content = [...system.map((turn) => turn.content), explainCalls(job.tools)].join('\n\n');
  const rest = job.turns.slice(system.length);
  return { ...job, tools: [], turns: [{ role: 'system', content }, ...rest] };
}

function withoutSystemRole(job: Job): Job {
  const [first, second, ...rest] = job.turns;
  if (first?.role !== 'system' || !second) return job;
  const content = `${first.content}\n\n${second.content}`;
  return { ...job, turns: [{ role: second.role, content }, ...rest] };
}
