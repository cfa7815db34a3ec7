// Folds a provider's stream into a reply. A stream without a finish marker is a failure.
import type { LanguageModelV3FinishReason, SharedV3ProviderMetadata } from '@ai-sdk/provider';
import type { AssistantPart } from '../core/messages.js';
import type { ModelEvent, ModelReply } from '../core/model.js';
import { newCallId } from './call-ids.js';
import type { StreamPart } from './driver.js';
import { Failure, unfinished } from './failure.js';
import { readArguments } from './json-text.js';

export type StreamedReply = Pick<ModelReply, 'content' | 'finish'> &
  Pick<Extract<StreamPart, { type: 'finish' }>, 'usage'>;

/** A part being written. For a call, `text` is its arguments. */
interface Block {
  type: AssistantPart['type'];
  id: string;
  name: string;
  text: string;
  opaque?: SharedV3ProviderMetadata;
}

/** Finish reasons that report a failure, though the response's status was 200. */
const FAILED = /error|malformed|unexpected|missing|failed|insufficient|abort|^other$/i;

export async function readReply(
  parts: AsyncIterable<StreamPart>,
  onEvent: (event: ModelEvent) => void,
): Promise<StreamedReply> {
  const blocks = new Blocks();
  for await (const part of parts) {
    if (part.type === 'finish') {
      const finish = finishOf(part.finishReason);
      return { content: blocks.toContent(finish), finish, usage: part.usage };
    }
    if (part.type === 'error' && !isHarmless(part.error)) throw part.error;
    blocks.add(part);
    if ((part.type === 'text-delta' || part.type === 'reasoning-delta') && part.delta) {
      const type = part.type === 'text-delta' ? 'text.delta' : 'reasoning.delta';
      onEvent({ type, text: part.delta });
    }
  }
  throw unfinished();
}

class Blocks {
  readonly #all: Block[] = [];
  /** The latest block with each id. Some providers use one id for several. */
  readonly #latest = new Map<string, Block>();

  add(part: StreamPart): void {
    switch (part.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
        this.#write('text', part);
        break;
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        this.#write('reasoning', part);
        break;
      case 'tool-input-start':
        if (!part.providerExecuted) this.#open('tool-call', part.id).name = part.toolName;
        break;
      case 'tool-input-delta': {
        const block = this.#latest.get(`tool-call ${part.id}`);
        if (block) block.text += part.delta;
        break;
      }
      case 'tool-call':
        if (!part.providerExecuted) this.#completeCall(part);
        break;
    }
  }

  toContent(finish: ModelReply['finish']): AssistantPart[] {
    return this.#all.flatMap((block): AssistantPart | [] => {
      const { type, id, name, text, opaque } = block;
      const state = opaque && { opaque: JSON.parse(JSON.stringify(opaque)) };
      if (type === 'text') return /\S/.test(text) ? { type, text, ...state } : [];
      if (type === 'reasoning') return text || state ? { type, text, ...state } : [];
      // The limit can also fall between a call's name and the start of its arguments.
      const isCutOff = finish === 'length' && text === '' && block === this.#all.at(-1);
      const read = isCutOff ? { input: {}, problem: 'truncated' as const } : readArguments(text);
      return { type, id: id || newCallId(), name, ...read, ...state };
    });
  }

  #open(type: Block['type'], id: string): Block {
    const block = { type, id, name: '', text: '' };
    this.#all.push(block);
    this.#latest.set(`${type} ${id}`, block);
    return block;
  }

  #write(
    type: Block['type'],
    part: Extract<StreamPart, { type: `${'text' | 'reasoning'}-${string}` }>,
  ): void {
    const known = part.type.endsWith('-start') ? undefined : this.#latest.get(`${type} ${part.id}`);
    const block = known ?? this.#open(type, part.id);
    if ('delta' in part) block.text += part.delta;
    block.opaque = part.providerMetadata ?? block.opaque;
  }

  #completeCall(call: Extract<StreamPart, { type: 'tool-call' }>): void {
    const key = `tool-call ${call.toolCallId}`;
    const block = this.#latest.get(key) ?? this.#open('tool-call', call.toolCallId);
    this.#latest.delete(key);
    block.name = call.toolName;
    block.opaque = call.providerMetadata;
    // Providers put "{}" in place of arguments they could not parse. Keep the streamed text then.
    if (call.input !== '{}') block.text = call.input;
  }
}

function finishOf({ unified, raw }: LanguageModelV3FinishReason): ModelReply['finish'] {
  if (unified === 'length') return 'length';
  if (unified === 'content-filter') return 'refusal';
  if (unified === 'other' && !raw) throw unfinished();
  if (unified === 'error' || FAILED.test(raw ?? '')) {
    const rejected = /signature/i.test(raw ?? '') ? 'signature' : undefined;
    throw new Failure('transient', `the reply ended with ${raw ?? 'an error'}`, { rejected });
  }
  return 'stop';
}

/** An event newer than the provider's package may be skipped, unless part of the reply is in it. */
function isHarmless(error: unknown): boolean {
  const { name, value } = Object(error);
  const content = /"(text|thinking|content|delta|partial_json|arguments|args|message|error)":/;
  return name === 'AI_TypeValidationError' && !content.test(JSON.stringify(value));
}
