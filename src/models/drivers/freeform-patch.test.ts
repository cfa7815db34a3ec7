import { expect, test, vi } from 'vitest';
import { connect, TOOLS, turnOf, user } from '../../../test/support/wire/connect.js';
import { hasCustomTools } from './freeform-patch.js';

vi.mock('./freeform-patch.js', { spy: true });

const input = '*** Begin Patch\n*** Add File: a.txt\n+"quoted" \\ 😀\n*** End Patch';
const PATCH = { name: 'apply_patch', input: { input } };
const inputSchema = { type: 'object', properties: { input: { type: 'string' } } };
const tools = [...TOOLS, { name: 'apply_patch', description: 'Edits files', inputSchema }];

test("at OpenAI's own address a patch is plain text, in both directions", async () => {
  vi.mocked(hasCustomTools).mockReturnValueOnce(true).mockReturnValueOnce(true);
  const { ask, requests } = await connect('openai', [{ calls: [PATCH, PATCH] }, { text: 'Done' }]);
  const reply = await ask(undefined, { tools });
  const [message, ...results] = turnOf(reply);
  const named = results.map((result) => ({ ...result, name: PATCH.name }));
  await ask([user('Hello'), message, ...named], { tools });

  expect(reply.content).toMatchObject([PATCH, PATCH]);
  expect(requests[0].body.tools.map(({ type }) => type)).toEqual([
    'function',
    'function',
    'custom',
  ]);
  expect(requests[1].body.input.slice(3, 5)).toMatchObject([
    { type: 'custom_tool_call', input },
    { type: 'custom_tool_call_output' },
  ]);
});

test('a patch that the output limit cut off is never run', async () => {
  vi.mocked(hasCustomTools).mockReturnValueOnce(true);
  const { ask } = await connect('openai', [{ calls: [PATCH, PATCH], finish: 'length' }]);
  const { content } = await ask(undefined, { tools });
  expect(content.map((part) => [part.input, part.problem])).toEqual([
    [{ input }, undefined],
    [{}, 'truncated'],
  ]);
});

test('at any other address a patch is a function call', async () => {
  const { ask, requests } = await connect('openai', [{ calls: [PATCH] }]);
  expect((await ask(undefined, { tools })).content).toMatchObject([PATCH]);
  expect(requests[0].body.tools.at(-1).type).toBe('function');
  expect(hasCustomTools('https://api.openai.com/v1')).toBe(true);
});
