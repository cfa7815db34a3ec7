import { expect, test } from 'vitest';
import { keysNeedingTrust } from './trust.js';

test.for([
  [['local'], ['local'], []],
  [['openai/a'], ['openai/b'], []],
  [['local'], ['local/stranger/model'], ['model']],
  [['local/a/b'], ['local/weights.gguf'], ['model']],
  [['openai/a'], ['local'], ['model']],
  [['openai/a'], ['openai/b, local/stranger/model'], ['model']],
])('with %j, a project that names %j needs trust for %j', ([user, project, keys]) => {
  expect(keysNeedingTrust({ model: project }, { model: user })).toEqual(keys);
});
