// Chat Completions has no place for reasoning, so each server has added fields of its own. A model
// loses its train of thought, or refuses the request, unless they go back as they came.
import type { LanguageModelV3Message, SharedV3ProviderMetadata } from '@ai-sdk/provider';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import type { StreamPart } from '../driver.js';

/** The name under which the AI SDK's package reads extra fields for a message or a call. */
export const PACKAGE = 'openaiCompatible';
const REASONING = 'reasoning';

/** Stores a reply's reasoning as one part, with the fields in which it will be sent back. */
export async function* keepReasoning(parts: AsyncIterable<StreamPart>): AsyncIterable<StreamPart> {
  const fields = new ReasoningFields();
  for await (const part of parts) {
    if (part.type === 'raw') fields.read(Object(part.rawValue).choices?.[0]?.delta);
    else if (part.type === 'reasoning-delta') yield { ...part, id: REASONING };
    else if (part.type === 'tool-call') {
      yield { ...part, providerMetadata: fields.ofCall(part.toolCallId, part.providerMetadata) };
    } else if (part.type === 'finish') {
      const chat = fields.ofMessage();
      if (chat) yield { type: 'reasoning-end', id: REASONING, providerMetadata: { chat } };
      yield part;
    } else if (part.type !== 'reasoning-start' && part.type !== 'reasoning-end') yield part;
  }
}

class ReasoningFields {
  /** Servers put the text in `reasoning` or `reasoning_content`, and may refuse the other name. */
  #field?: string;
  /** Claude's signed blocks, from LiteLLM. */
  readonly #blocks: JsonObject[] = [];
  /** From OpenRouter, and the gateways that copy its format. */
  readonly #details: JsonObject[] = [];
  /** OpenAI's encrypted reasoning, from LiteLLM. */
  readonly #items: JsonObject[] = [];
  readonly #calls = new Map<Json | undefined, JsonObject>();

  read(delta: Json | undefined): void {
    if (!isObject(delta)) return;
    this.#field ??= ['reasoning_content', 'reasoning'].find((name) => delta[name]);
    for (const it of objectsIn(delta.thinking_blocks)) addPiece(this.#blocks, it, 'thinking');
    for (const it of objectsIn(delta.reasoning_details)) addPiece(this.#details, it, 'text');
    this.#items.push(...objectsIn(delta.reasoning_items));
    for (const { id, provider_specific_fields } of objectsIn(delta.tool_calls)) {
      if (isObject(provider_specific_fields)) this.#calls.set(id, { provider_specific_fields });
    }
  }

  ofMessage(): JsonObject | undefined {
    const lists = Object.entries({
      thinking_blocks: this.#blocks.filter((block) => block.signature || block.data),
      reasoning_details: this.#details,
      reasoning_items: this.#items,
    }).filter(([, list]) => list.length > 0);
    if (!this.#field && lists.length === 0) return undefined;
    return { field: this.#field, ...Object.fromEntries(lists) };
  }

  /** Gemini's signature. Google's own form is read under one name, and written back from another. */
  ofCall(id: string, read?: SharedV3ProviderMetadata): SharedV3ProviderMetadata | undefined {
    const fields = this.#calls.get(id);
    if (fields) return { [PACKAGE]: fields };
    return read?.[PACKAGE] && { google: read[PACKAGE] };
  }
}

function objectsIn(list: Json | undefined): JsonObject[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

/** A block's text comes in pieces, and its signature ends it. */
function addPiece(blocks: JsonObject[], piece: JsonObject, key: string): void {
  const open = blocks.at(-1);
  const isOpen = open && open.type === piece.type && !open.signature && !open.data;
  if (!isOpen || piece.data || open.index !== piece.index) {
    blocks.push({ ...piece });
    return;
  }
  const name = 'summary' in open ? 'summary' : key;
  const [before, added] = [String(open[name] ?? ''), String(piece[name] ?? '')];
  // Some versions of LiteLLM repeat the whole text beside the signature.
  const text = piece.signature && added === before ? before : before + added;
  Object.assign(open, piece, { [name]: text });
}

/** `isRequired` is for DeepSeek, which wants reasoning in every reply, even if it is empty. */
export function withReasoningFields(
  message: LanguageModelV3Message,
  isRequired: boolean,
): LanguageModelV3Message {
  if (message.role !== 'assistant') return message;
  const reasoning = message.content.filter((part) => part.type === 'reasoning');
  if (reasoning.length === 0 && !isRequired) return message;
  const { field = 'reasoning_content', ...lists } = reasoning[0]?.providerOptions?.chat ?? {};
  const text = reasoning.map((part) => part.text).join('');
  return {
    role: 'assistant',
    content: message.content.filter((part) => part.type !== 'reasoning'),
    providerOptions: {
      [PACKAGE]: { ...((text || isRequired) && { [String(field)]: text }), ...lists },
    },
  };
}
