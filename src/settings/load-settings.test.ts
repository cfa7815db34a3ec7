import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeFolder } from '../../test/support/folders.js';
import { CurrentPolicy } from '../project/current-policy.js';
import { HostApprovals } from '../project/sandbox/host-approvals.js';
import { saveGrant } from './grants.js';
import { loadSettings } from './load-settings.js';

async function load(home, root, trust = false) {
  const warnings = [];
  const warn = (text) => warnings.push(text);
  return { ...(await loadSettings({ home, root, flags: {}, trust, warn })), warnings };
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

test("a project's `dirs` wait for trust, and then add to the user's", async () => {
  const home = makeFolder({ 'config.yaml': 'dirs: [~/notes]' });
  const root = makeFolder({ '.tenon/config.yaml': 'dirs: [../ui]' });
  const untrusted = await load(home, root);
  expect(untrusted.settings.dirs).toEqual(['~/notes']);
  expect(untrusted.warnings.join()).toMatch(/dirs.*--trust/s);
  expect((await load(home, root, true)).settings.dirs).toEqual(['~/notes', '../ui']);
});

test("a project's `noUndo` waits for trust, and then adds to the user's", async () => {
  const home = makeFolder({ 'config.yaml': 'noUndo: [data/raw]' });
  const root = makeFolder({ '.tenon/config.yaml': 'noUndo: [src]' });
  const untrusted = await load(home, root);
  expect(untrusted.settings.noUndo).toEqual(['data/raw']);
  expect(untrusted.warnings.join()).toMatch(/noUndo.*--trust/s);
  expect((await load(home, root, true)).settings.noUndo).toEqual(['data/raw', 'src']);
});

test('an "always" for the registries covers a second project, and no other does', async () => {
  const [home, first, second] = [makeFolder(), makeFolder(), makeFolder()];
  const rights = new CurrentPolicy({ allow: [] }, (grant) => saveGrant(home, first, grant));
  const hosts = new HostApprovals(rights);
  const call = { runId: 'run', command: 'make', approve: async () => ({ decision: 'always' }) };
  for (const host of ['registry.npmjs.org', 'api.example.test']) {
    await hosts.during(call, () => hosts.allows(host));
  }
  expect((await load(home, first)).settings.hosts).toEqual(['registries', 'api.example.test']);
  expect((await load(home, second)).settings.hosts).toEqual(['registries']);
});
