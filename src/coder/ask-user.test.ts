import { expect, test } from 'vitest';
import { coding } from '../../test/support/coding.js';
import { call, resultsIn } from '../../test/support/runs.js';
import { askUser } from './ask-user.js';

const question = { question: 'Which database?', choices: ['SQLite', 'Postgres', 'SQLite '] };

test.for([
  [{ decision: 'answer', text: 'SQLite' }, 'The user answered: SQLite'],
  [{ decision: 'answer', text: '2, please' }, 'shown as:\n1. SQLite\n2. Postgres'],
  [{ decision: 'deny', reason: 'Neither' }, 'The user answered: Neither'],
  [{ decision: 'deny' }, 'The user gave no answer'],
])('in Plan too, the model hears %j', async ([answer, text]) => {
  const asked = [];
  const onApproval = (request) => asked.push(request) && answer;
  const { run, model } = coding(
    { '/': [call('ask_user', question), 'Done'] },
    { mode: 'plan', tools: [askUser], onApproval },
  );
  await run();
  expect(asked).toMatchObject([
    { subject: 'Which database?', question: { choices: ['SQLite', 'Postgres'] } },
  ]);
  expect(resultsIn(model.requests[1])).toMatchObject([{ text: expect.stringContaining(text) }]);
});

test('a program that answers approvals is not sent questions unless it asks for them', async () => {
  const { run, model } = coding({ '/': ['Done'] }, { onApproval: () => ({ decision: 'allow' }) });
  await run();
  expect(model.requests[0].tools.map(({ name }) => name)).not.toContain('ask_user');
});

test('no other call runs while a question is open', async () => {
  const calls = [call('ask_user', question), call('list_directory', {})].flatMap((it) => it.calls);
  const onApproval = () => ({ decision: 'answer', text: 'SQLite' });
  const { run } = coding({ '/': [{ calls }, 'Done'] }, { tools: [askUser], onApproval });
  const types = (await run()).map(({ type }) => type).filter((it) => it.startsWith('tool.'));
  expect(types).toEqual(['tool.started', 'tool.finished', 'tool.started', 'tool.finished']);
});

test("one question in another agent's form is asked", async () => {
  const asked = [];
  const options = [{ label: 'SQLite', description: 'One file' }, { label: 'Postgres' }];
  const input = { questions: [{ question: 'Which?', header: 'Store', options }] };
  const onApproval = (request) => asked.push(request.question.choices) && { decision: 'deny' };
  await coding({ '/': [call('ask_user', input), 'Done'] }, { tools: [askUser], onApproval }).run();
  expect(asked).toEqual([['SQLite: One file', 'Postgres']]);
});
