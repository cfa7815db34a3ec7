// Which tools the command offers a model, and what they cost.
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { expect, test } from 'vitest';
import { openChat } from './support/chat.js';
import { newUserWithModel } from './support/command.js';
import { call } from './support/runs.js';

const namesIn = ({ body }) => body.tools.map((it) => it.name ?? it.function.name);
const ask = call('ask_user', { question: 'Which database?', choices: ['SQLite', 'Postgres'] });

test.for(['claude-opus-5-6', 'gpt-6.2-sol'])(
  'for %s, the system prompt and the tools take under 2,000 tokens',
  async (model, context) => {
    const { enter, settles, requests } = await openChat(context, [{ text: 'Hello.' }], {
      api: 'openai-compatible',
      env: { TENON_MODEL: `openai-compatible/${model}` },
    });
    await enter('Hi');
    await settles('Hello.');
    const { messages, tools } = requests.at(-1).body;
    const system = messages[0].content[0].text ?? messages[0].content;
    expect(countTokens(system) + countTokens(JSON.stringify(tools))).toBeLessThan(2000);
  },
);

test('the model asks the person at the terminal, who picks a choice or types another', async (context) => {
  const delegate = call('delegate', { task: 'Set it up' });
  const script = [ask, ask, delegate, { text: 'It is set up.' }, { text: 'All done.' }];
  const { enter, shows, press, settles, requests } = await openChat(context, script);
  await enter('Add storage');
  await shows(/Which database\?.*2\. Postgres.*or your own answer:/s);
  press('2', 'Enter');
  await shows(/› 2.*Which database\?.*or your own answer:/s);
  press('DuckDB', 'Enter');
  await settles('All done.');
  expect(JSON.stringify(requests.at(-1).body)).toMatch(/answered: Postgres.*answered: DuckDB/);
  const [root, child] = requests.slice(-3, -1).map(namesIn);
  expect([root.includes('ask_user'), child.includes('ask_user')]).toEqual([true, false]);
});

test('with nobody there, the model cannot ask', async () => {
  const { tenon, requests } = await newUserWithModel([{ text: 'Done.' }]);
  await tenon('-p', 'Add storage');
  expect(namesIn(requests.at(-1))).not.toContain('ask_user');
});
