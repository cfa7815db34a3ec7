// How a call is written: one line of JSON between tags, as Qwen, SmolLM3 and Hermes are trained to.
import { isObject } from '../../core/json.js';

export const CALL_OPENING = '<tool_call>';
const CALL_CLOSING = '</tool_call>';

/** What stands between the opening tag and the arguments. */
export function callHead(name: string): string {
  return `\n{"name": ${JSON.stringify(name)}, "arguments": `;
}

export const CALL_TAIL = `}\n${CALL_CLOSING}`;

export function writeCall(name: string, input: unknown): string {
  return CALL_OPENING + callHead(name) + spacedJson(input) + CALL_TAIL;
}

/** For a model whose own template does not ask for this format. */
export function explainCalls(signatures: readonly string[]): string {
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

/**
 * Whether a reply begins with a call under the wrong tag, in a code block or bare. A small model
 * that is left to go on from there makes up the result too. `maybe` asks for more of the text.
 */
export function isStrayCall(reply: string, names: readonly string[]): boolean | 'maybe' {
  if (/^\s*(<\w{0,20}|`{1,2})$/.test(reply)) return 'maybe';
  const rest = reply.replace(/^\s*(<\w+>|```\w{0,8})?\s*/, '');
  const heads = names.map((name) => callHead(name).trim());
  if (heads.some((head) => rest.startsWith(head))) return true;
  return heads.some((head) => head.startsWith(rest)) && 'maybe';
}

/** The calls in text that the grammar allowed. The last one's arguments may be cut short. */
export function readCalls(text: string): { name: string; input: string }[] {
  const calls = text.matchAll(/^\{"name": ("(?:[^"\\]|\\.)*"), "arguments": ([^\n]*)(\n)?/gm);
  return [...calls].map(([, name = '', rest = '', isWhole]) => ({
    name: JSON.parse(name),
    input: isWhole ? rest.slice(0, -1) : rest,
  }));
}

/** Spaced as the grammar spaces it, so that an earlier call in the prompt is the text the model wrote. */
export function spacedJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(spacedJson).join(', ')}]`;
  if (!isObject(value)) return JSON.stringify(value ?? null);
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .map(([key, member]) => `${JSON.stringify(key)}: ${spacedJson(member)}`);
  return `{${members.join(', ')}}`;
}
