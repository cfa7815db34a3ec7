import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { makeFolder } from '../../test/support/folders.js';
import { saveSetting } from './save-settings.js';
import { readSettings, settingsFile } from './settings-file.js';

async function save(text, server) {
  const home = makeFolder({ 'config.yaml': text });
  await saveSetting(home, 'server', server);
  return { text: readFileSync(settingsFile(home), 'utf8'), settings: await readSettings(home) };
}

test.each([
  ['server: x\n', ''],
  ['# deny: [rm]\n\nserver: x\n', '# deny: [rm]\n\n'],
  ['# Mine\nserver: x\n# Cheap\nmodel: a/b\n', '# Mine\n# Cheap\nmodel: a/b\n'],
  ['  server: x\r\n  model: a/b\r\n', '  model: a/b\r\n'],
  ['model: a/b\nserver: x', 'model: a/b\n'],
  ['{server: x, model: a/b}\n', '{model: a/b}\n'],
  ['# Nothing yet\n', '# Nothing yet\n'],
])('removing a setting from %j leaves %j', async (before, after) => {
  expect((await save(before, undefined)).text).toBe(after);
});

test.each(['# Mine\n', '---\n# Mine\n', '# Mine\n---\n'])(
  'a setting is added to %j, which has none',
  async (before) => {
    expect(await save(before, 'x')).toEqual({
      text: expect.stringContaining('# Mine\n'),
      settings: { server: 'x' },
    });
  },
);
