import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeFolder } from '../../test/support/folders.js';
import { loadSettings } from './load-settings.js';

async function load(home, root) {
  const warnings = [];
  const warn = (text) => warnings.push(text);
  return { ...(await loadSettings({ home, root, flags: {}, trust: false, warn })), warnings };
}

test("in a home folder that is reached by a link, the user's settings are not a project's", async () => {
  const root = makeFolder({ '.tenon/config.yaml': 'allow: [make]\n' });
  const link = join(makeFolder(), 'home');
  symlinkSync(root, link);
  expect(await load(join(link, '.tenon'), root)).toMatchObject({
    settings: { allow: ['make'] },
    warnings: [],
  });
});

test('a disabled server does not wait for trust', async () => {
  const mcpServers = { on: { command: 'a' }, off: { command: 'b', disabled: true } };
  const root = makeFolder({ '.mcp.json': JSON.stringify({ mcpServers }) });
  expect(Object.keys((await load(makeFolder(), root)).untrusted)).toEqual(['on']);
});
