import { expect, test } from 'vitest';
import { resolveModel } from '../../models/resolve-model.js';
import { modelOf } from './remix.js';

const find = (name) => resolveModel(name, { env: {} });
const source = { usual: () => find('local'), find };

function choose(name, isTrusted, using = source) {
  const warnings = [];
  const layer = { models: [name], isTrusted, profile: { file: 'a.md' } };
  const model = modelOf([layer], using, false, { warn: (text) => warnings.push(text) });
  return [model?.id, ...warnings];
}

test('an agent takes another local model only once its project is trusted', () => {
  expect(choose('local', false)).toEqual(['local']);
  expect(choose('local/a/b', false)).toEqual([undefined, expect.stringContaining('--trust')]);
  expect(choose('local/a/b', true)).toEqual(['local/a/b']);
});

test("an untrusted agent cannot hide a fallback behind the user's model", () => {
  const asked = [];
  choose('local,local/a/b', false, { ...source, find: (name) => asked.push(name) && find(name) });
  expect(asked).toEqual(['local', 'local/a/b']);
});
