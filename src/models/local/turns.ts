// A prompt as plain turns of text, since many chat templates know nothing of tools.
import type { LanguageModelV3FunctionTool, LanguageModelV3Message } from '@ai-sdk/provider';
import { CALL_CLOSING, CALL_OPENING, spacedJson, writeCall } from './call-format.js';
import type { Turn } from './engine/protocol.js';

export function toTurns(
  prompt: readonly LanguageModelV3Message[],
  tools: readonly LanguageModelV3FunctionTool[],
): Turn[] {
  const all = prompt.map(toTurn);
  if (tools.length > 0) {
    const content = describe(tools);
    all.splice(all[0]?.role === 'system' ? 1 : 0, 0, { role: 'system', content });
  }
  // Templates want the roles to alternate.
  const turns: Turn[] = [];
  for (const turn of all) {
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

function describe(tools: readonly LanguageModelV3FunctionTool[]): string {
  const signatures = tools.map(({ name, description, inputSchema: parameters }) =>
    spacedJson({ type: 'function', function: { name, description, parameters } }),
  );
  return `# Tools

You can call these functions:
<tools>
${signatures.join('\n')}
</tools>

To call one, write its name and arguments as JSON between these tags, and wait for the result:
${CALL_OPENING}
{"name": <function-name>, "arguments": <args-json-object>}
${CALL_CLOSING}`;
}
