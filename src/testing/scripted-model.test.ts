import { expect, test } from 'vitest';
import { Agent } from '../core/agent.js';
import { scriptedModel } from './scripted-model.js';

test('a script that runs out fails the run, and says so', async () => {
  const agent = Agent.create({ name: 'a', model: scriptedModel([{ calls: [{ name: 'x' }] }]) });
  await expect(agent.process('Go')).rejects.toThrow('it has 1 replies, and this is request 2');
});

test('a script that is not used up fails assertDone', async () => {
  const model = scriptedModel(['One', 'Two']);
  await Agent.create({ name: 'a', model }).process('Go');
  expect(() => model.assertDone()).toThrow('Only 1 of the 2 scripted replies were used.');
});
