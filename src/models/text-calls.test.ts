import fc from 'fast-check';
import { expect, test } from 'vitest';
import { connect, TOOLS } from '../../test/support/wire/connect.js';
import { callsOf, textOf } from '../core/messages.js';
import { readReply } from './read-reply.js';
import { withTextCalls } from './text-call-stream.js';

const properties = { content: { type: 'string' }, limit: { type: 'integer' } };
const tools = [...TOOLS, { name: 'write', inputSchema: { properties } }];
const READ = { name: 'read_file', input: { path: 'a' } };
const JSON_CALL = '{"name": "read_file", "arguments": {"path": "a"}}';
const TAGGED = `<tool_call>\n${JSON_CALL}\n</tool_call>`;

async function read(text, size = 3) {
  async function* stream() {
    for (let at = 0; at < text.length; at += size) {
      yield { type: 'text-delta', id: '0', delta: text.slice(at, at + size) };
    }
    yield { type: 'finish', finishReason: { unified: 'stop' } };
  }
  let shown = '';
  const { content } = await readReply(withTextCalls(stream(), tools), (event) => {
    shown += event.text;
  });
  const calls = callsOf(content).map(({ name, input, problem }) => ({ name, input, problem }));
  return { text: textOf(content), shown, calls };
}

test.each([
  [TAGGED, '', [READ]],
  [`Let me look:\n${TAGGED}\n${TAGGED}\n`, 'Let me look:\n', [READ, READ]],
  [`I will read it. ${TAGGED}`, 'I will read it. ', [READ]],
  [
    `<tool_call>[${JSON_CALL}, {"name": "list_all"}]</tool_call>`,
    '',
    [READ, { name: 'list_all', input: {} }],
  ],
  [`<tool_call>${JSON_CALL}`, '', [READ]],
  [`<tools>${JSON_CALL}</tools>`, '', [READ]],
  [`<tool>${JSON_CALL}</tool>`, '', [READ]],
  [`${TAGGED}\n{"name": "shop"}`, '', [READ]],
  [`${TAGGED}\n<tool_response>{"name": "list_all"}</tool_response>`, '', [READ]],
  [`<tool_response>${JSON_CALL}</tool_response>`, '', [READ]],
  [`${TAGGED}\nIt holds 42. I have fixed that.\n${TAGGED}`, '', [READ]],
  [` ${JSON_CALL}\n`, '', [READ]],
  [`\`\`\`json\n${JSON_CALL}\n\`\`\``, '', [READ]],
  ['{"name": "read_file", "parameters": "{\\"path\\": \\"a\\"}"}', '', [READ]],
  ['<function=read_file>{"path": "a"}</function>', '', [READ]],
  [
    '<tool_call>\n<function=write>\n<parameter=content>\n 42\n\n</parameter>\n' +
      '<parameter=limit>\n42\n</parameter>\n</function>\n</tool_call>',
    '',
    [{ name: 'write', input: { content: ' 42\n', limit: 42 } }],
  ],
  [
    '<function=write><parameter=content>null</parameter><parameter=limit>null</parameter></function>',
    '',
    [{ name: 'write', input: { content: 'null', limit: null } }],
  ],
])('turns %j into calls, and never shows them', async (written, text, calls) => {
  expect(await read(written)).toEqual({ text, shown: text, calls });
});

const FENCED = `\`\`\`json\n${JSON_CALL}\n\`\`\``;

test.each([
  `I'll use the \`read_file\` tool:\n${FENCED}`,
  `The call is:\n${FENCED}`,
  `I'll use list_all. The other one is:\n${FENCED}`,
  `I'll show what a read_file call looks like:\n${FENCED}`,
  `I'll use read_file for such things. For example:\n${FENCED}`,
  `I will not call read_file, as you asked. It is:\n${FENCED}`,
  `Once you agree, I'll call read_file:\n${FENCED}`,
  `I'll call read_file:\n${FENCED}\nIs that right?`,
  `I'll call read_file:\n${JSON_CALL}\nPlease confirm.`,
  `The log says:\n\`\`\`\nI'll call read_file.\n${JSON_CALL}\n\`\`\``,
  `It said:\n> I'll call read_file.\n${FENCED}`,
  `I'll call format_disk:\n{"name": "format_disk", "arguments": {}}`,
  `You would write ${TAGGED} to read it.`,
  `Calls have this form:\n${TAGGED}\nThat is all.`,
  `For example:\n${TAGGED}`,
  `The form is:\n\`\`\`\n${TAGGED}\n\`\`\``,
  `It is JSON: ${JSON_CALL}`,
  'The tag is `<tool_call>`',
  'It starts so.\n<function=read_file> is the opening tag.',
  '<tool_call>{"name": "format_disk", "arguments": {}}</tool_call>',
  '{"name": "read_file", "description": "Reads a file", "parameters": {}}',
  '{"answer": 42}',
  '<tool_response>It holds 42.</tool_response>',
  'a < b, and <b>bold</b> <tool',
])('leaves %j as text', async (text) => {
  expect(await read(text)).toEqual({ text, shown: text, calls: [] });
});

test.each([
  ['<tool_call>{"name": "write", "arguments": {"content": "half', 'truncated'],
  ['<function=write>\n<parameter=content>\nhalf', 'truncated'],
  ['<tool_call>{"name": "write", "arguments": {"content": half}}</tool_call>', 'malformed'],
])('does not repair %j', async (text, problem) => {
  expect((await read(text)).calls).toEqual([{ name: 'write', input: {}, problem }]);
});

const fragments = ['<tool_call>', '</tool_call>', '```', '\n', '{', '}', '"', '<function=', '. '];
const tricky = fc
  .array(fc.oneof(fc.string(), fc.constantFrom(...fragments)))
  .map((parts) => parts.join(''));

test('finds a call whatever it holds and however it is split', async () => {
  await fc.assert(
    fc.asyncProperty(tricky, fc.integer({ min: 1, max: 40 }), async (content, size) => {
      const json = JSON.stringify({ name: 'write', arguments: { content } });
      const { calls, shown } = await read(`Writing.\n<tool_call>${json}</tool_call>`, size);
      expect(calls).toEqual([{ name: 'write', input: { content } }]);
      expect(shown).toBe('Writing.\n');
    }),
  );
});

test('loses no text that is not a call', async () => {
  await fc.assert(
    fc.asyncProperty(tricky, fc.integer({ min: 1, max: 9 }), async (text, size) => {
      expect((await read(text, size)).shown).toBe(text);
    }),
  );
});

test.each([
  ['ollama', {}, 1],
  ['openai-compatible', {}, 1],
  ['openai-compatible', { calls: [{ name: 'list_all' }] }, 0],
  ['anthropic', {}, 0],
  ['openrouter', {}, 0],
])('%s with %j finds %i call(s) in text', async (api, more, count) => {
  const { ask } = await connect(api, [{ text: TAGGED, ...more }]);
  const calls = callsOf((await ask()).content);
  expect(calls.filter(({ name }) => name === 'read_file')).toHaveLength(count);
});
