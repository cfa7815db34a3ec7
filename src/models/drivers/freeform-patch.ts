// GPT models were trained to write a patch as plain text, and not as a string inside JSON. OpenAI
// calls that a custom tool. To the rest of Tenon, `apply_patch` has one argument, `input`.
import type {
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  LanguageModelV3ProviderTool,
} from '@ai-sdk/provider';
import type { StreamPart } from '../driver.js';

const NAME = 'apply_patch';

/** A gateway that translates Responses to another API may lose a custom tool without a word. */
export function hasCustomTools(baseUrl: string): boolean {
  return new URL(baseUrl).host === 'api.openai.com';
}

export function isPatchTool({ name, inputSchema }: LanguageModelV3FunctionTool): boolean {
  return name === NAME && Object.keys(inputSchema.properties ?? {}).join() === 'input';
}

export function toCustomTool(tool: LanguageModelV3FunctionTool): LanguageModelV3ProviderTool {
  const { name, description } = tool;
  return { type: 'provider', id: 'openai.custom', name, args: { name, description } };
}

/** The item's id is left out, because the call may have been made as a function call. */
export function withPatchesAsText(message: LanguageModelV3Message): LanguageModelV3Message {
  if (message.role !== 'assistant') return message;
  const content = message.content.map((part) =>
    part.type === 'tool-call' && part.toolName === NAME
      ? { ...part, input: Object(part.input).input ?? part.input, providerOptions: undefined }
      : part,
  );
  return { ...message, content };
}

/**
 * Unlike JSON, plain text does not show that it was cut off. So a patch is completed only at the
 * finish, and not at all if it is the last thing in a reply that did not end by itself.
 */
export async function* withPatchesAsJson(
  parts: AsyncIterable<StreamPart>,
): AsyncIterable<StreamPart> {
  const patches = new Set<string>();
  let held: StreamPart | undefined;
  for await (const part of parts) {
    if (held && (part.type !== 'finish' || !part.finishReason.raw)) yield held;
    held = undefined;
    if (part.type === 'tool-input-start' && part.inputEncoding === 'text') {
      patches.add(part.id);
      yield part;
      yield { type: 'tool-input-delta', id: part.id, delta: '{"input":"' };
    } else if (part.type === 'tool-input-delta' && patches.has(part.id)) {
      yield { ...part, delta: JSON.stringify(part.delta).slice(1, -1) };
    } else if (part.type === 'tool-call' && patches.has(part.toolCallId)) {
      held = { ...part, input: `{"input":${part.input}}` };
    } else yield part;
  }
}
