// A prompt as plain text messages, since many chat templates know nothing of tools.
import type { LanguageModelV3FunctionTool, LanguageModelV3Message } from '@ai-sdk/provider';
import { spacedJson, writeCall } from './call-format.js';
import type { ChatMessage } from './engine/protocol.js';

export function toChatMessages(prompt: readonly LanguageModelV3Message[]): ChatMessage[] {
  // Templates want the roles to alternate.
  const messages: ChatMessage[] = [];
  for (const message of prompt.map(toChatMessage)) {
    const last = messages.at(-1);
    if (last?.role === message.role) last.content += `\n\n${message.content}`;
    else messages.push(message);
  }
  return messages;
}

function toChatMessage(message: LanguageModelV3Message): ChatMessage {
  if (message.role === 'system') return { role: 'system', content: message.content };
  const texts = [...message.content].flatMap((part) => {
    if (part.type === 'text') return part.text.trimEnd();
    if (part.type === 'tool-call') return writeCall(part.toolName, part.input);
    if (part.type !== 'tool-result' || !('value' in part.output)) return [];
    return `<tool_response>\n${part.output.value}\n</tool_response>`;
  });
  return { role: message.role === 'tool' ? 'user' : message.role, content: texts.join('\n') };
}

export function toSignature(tool: LanguageModelV3FunctionTool): string {
  const { name, description, inputSchema: parameters } = tool;
  return spacedJson({ type: 'function', function: { name, description, parameters } });
}
