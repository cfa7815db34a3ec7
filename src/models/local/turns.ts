// A prompt as plain turns of text, since many chat templates know nothing of tools.
import type { LanguageModelV3FunctionTool, LanguageModelV3Message } from '@ai-sdk/provider';
import { spacedJson, writeCall } from './call-format.js';
import type { Turn } from './engine/protocol.js';

export function toTurns(prompt: readonly LanguageModelV3Message[]): Turn[] {
  // Templates want the roles to alternate.
  const turns: Turn[] = [];
  for (const turn of prompt.map(toTurn)) {
    const last = turns.at(-1);
    if (last?.role === turn.role) last.content += `\n\n${turn.content}`;
    else turns.push(turn);
  }
  return turns;
}

function toTurn(message: LanguageModelV3Message): Turn {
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
