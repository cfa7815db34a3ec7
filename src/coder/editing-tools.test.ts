import { expect, test } from 'vitest';
import { coding } from '../../test/support/coding.js';
import { makeRepository } from '../../test/support/folders.js';
import { jsonProject } from '../../test/support/json-project.js';
import { call, resultsIn } from '../../test/support/runs.js';
import { tool } from '../core/tool.js';
import { scriptedModel } from '../testing/scripted-model.js';
import { createCoder } from './coder.js';
import { projectTools } from './processors/tools.js';

const PATCH = ['apply_patch'];
const REPLACE = ['write_file', 'edit_file'];

async function editingToolsOf({ id, like }, processorsFor = () => []) {
  const model = Object.assign(scriptedModel(['Done'], { id }), { like });
  const project = jsonProject(makeRepository());
  await createCoder({ project, model, processors: processorsFor(project) }).process('Go');
  const names = model.requests[0].tools.map(({ name }) => name);
  return names.filter((name) => [...PATCH, ...REPLACE].includes(name));
}

const without = (unwanted) => ({
  name: 'fewer-tools',
  start: ({ tools }) => ({ tools: tools.filter(({ name }) => !unwanted.includes(name)) }),
});

test.for([
  [{ id: 'openai/gpt-6.2-sol' }, PATCH],
  [{ id: 'openrouter/openai/gpt-5.1-codex' }, PATCH],
  [{ id: 'corp/big', like: 'gpt-5.5' }, PATCH],
  [{ id: 'azure/gpt-35-turbo' }, REPLACE],
  [{ id: 'codex/claude-opus-5-6' }, REPLACE],
  [{ id: 'google/gemini-3.8-flash' }, REPLACE],
])('%j edits with %j', async ([model, tools]) => {
  expect(await editingToolsOf(model)).toEqual(tools);
});

test.for([
  [['write_file'], ['edit_file']],
  [REPLACE, []],
  [PATCH, REPLACE],
])('without %j, GPT is left with %j', async ([removed, left]) => {
  expect(await editingToolsOf({ id: 'openai/gpt-5.5' }, () => [without(removed)])).toEqual(left);
});

test('any model gets apply_patch if it is asked for by name', async () => {
  const only = (project) => [projectTools(project, { only: ['read_file', 'apply_patch'] })];
  expect(await editingToolsOf({ id: 'anthropic/claude-opus-5-6' }, only)).toEqual(PATCH);
});

test('a patch does not get around the removal of the other editing tools', async () => {
  const input = '*** Begin Patch\n*** Add File: b.txt\n+x\n*** End Patch';
  const { run, model } = coding(
    { '/': [call('apply_patch', { input }), 'Done'] },
    { processors: [without(REPLACE)] },
  );
  await run();
  expect(resultsIn(model.requests[1])[0].text).toContain('There is no tool named "apply_patch"');
});

test('a model that is not offered apply_patch cannot use it to pass a guard', async () => {
  const input = '*** Begin Patch\n*** Add File: b.txt\n+x\n*** End Patch';
  const { run, model } = coding({ '/': [call('apply_patch', { input }), 'Done'] });
  await run();
  expect(resultsIn(model.requests[1])[0].text).toContain('There is no tool named "apply_patch"');
});

test.for(['apply_patch', 'web_fetch'])("a program's own %s replaces Tenon's", async (name) => {
  const inputSchema = { type: 'object' };
  const tools = [tool({ name, description: 'Mine', inputSchema, execute: () => 'Mine ran' })];
  const { run, model } = coding({ '/': [call(name, {}), 'Done'] }, { tools });
  await run();
  const listed = model.requests[0].tools.filter((it) => it.name === name);
  expect(listed).toMatchObject([{ description: 'Mine' }]);
  expect(resultsIn(model.requests[1])[0].text).toBe('Mine ran');
});
