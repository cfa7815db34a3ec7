import { expect, test } from 'vitest';
import { keystrokesOf } from '../../workspace/commands/keys.js';
import { decideInput } from './input-access.js';

function decide(written, options = {}) {
  const { command = 'bash', earlier = [], unsandboxed = false, changesNothing = false } = options;
  const { permissions = 'workspace', allow = [], deny = [], readOnly = false } = options;
  const keysOf = (text) => keystrokesOf(text).join('');
  const input = {
    written,
    keys: keysOf(written),
    earlierKeys: earlier.map(keysOf).join(''),
    changesNothing,
  };
  const context = { policy: { permissions, allow, deny }, readOnly };
  return decideInput({ command, cwd: '.', unsandboxed }, input, context);
}

test.each([
  [{}, 'allow'],
  [{ permissions: 'full', unsandboxed: true }, 'allow'],
  [{ permissions: 'ask' }, 'ask'],
  [{ unsandboxed: true }, 'ask'],
  [{ unsandboxed: true, allow: ['bash', 'ls'] }, 'ask'],
  [{ unsandboxed: true, allow: ['job bash'] }, 'allow'],
  [{ unsandboxed: true, allow: ['job psql'], command: 'cd db && psql app' }, 'allow'],
  [{ unsandboxed: true, allow: ['job psql'], command: 'psql app; bash' }, 'ask'],
  [{ permissions: 'full', deny: ['job psql'], command: 'cd db && timeout 9 psql app' }, 'deny'],
  [{ deny: ['job psql'] }, 'allow'],
  [{ readOnly: true }, 'deny'],
  [{ readOnly: true, permissions: 'full', allow: ['job bash'] }, 'deny'],
  [{ permissions: 'read-only' }, 'deny'],
  [{ readOnly: true, changesNothing: true }, 'allow'],
  [{ readOnly: true, changesNothing: true, permissions: 'ask' }, 'allow'],
])('input with %j: %s', (options, decision) => {
  expect(decide('ls', options).decision).toBe(decision);
});

test('Ctrl-C needs no more rights than stopping the job', () => {
  expect(decide('<Ctrl-C>', { readOnly: true, unsandboxed: true }).decision).toBe('allow');
});

test('a question offers a lasting rule only inside the sandbox', () => {
  const command = 'python3 -m pdb a.py';
  const rule = 'job python3 -m pdb a.py $';
  expect(decide('next', { command, permissions: 'ask' }).request.always).toEqual({ allow: [rule] });
  const { request } = decide('next', { command, unsandboxed: true });
  expect([request.always, request.allowedBy]).toEqual([undefined, `--allow "${rule}"`]);
  expect(decide('next', { command, unsandboxed: true, allow: [rule] }).decision).toBe('allow');
});

test.each([
  ['bash', [], 'git push', 'deny'],
  ['bash', [], 'ls\ncd web && git -C . push\nls', 'deny'],
  ['bash', ['git<Space>'], 'push', 'deny'],
  ['bash', ['git \\'], 'push', 'deny'],
  ['bash', ['git pu<Ctrl-D>'], 'sh', 'deny'],
  ['bash', ['git status'], 'push', 'allow'],
  ['bash', ['git<Space>', '<Ctrl-C>'], 'push', 'allow'],
  ['bash', [], 'git $ACTION', 'ask'],
  ['bash', [], 'git pus<Tab><Enter>', 'ask'],
  ['bash', ['<Up>'], '<Enter>', 'ask'],
  ['bash', ['echo push'], 'git !$', 'ask'],
  ['bash', [], 'git "pu', 'ask'],
  ['bash', [], 'kill $!; [ a != b ]', 'allow'],
  ['bash install.sh', [], '<Down><Enter>', 'allow'],
  ['gdb app', [], 'shell git push', 'deny'],
  ['gdb app', [], '!git push', 'deny'],
  ['gdb app', ['shell'], 'git $ACTION', 'ask'],
  ['psql', [], '\\! git push', 'deny'],
  ['sqlite3', [], '.system git push', 'deny'],
  ['python3', [], 'print(rows[0], "git push")', 'allow'],
  ['python3', [], 'rows[0]', 'allow'],
])('with a deny rule, in %s after %j, %j: %s', (command, earlier, input, decision) => {
  const options = { command, earlier, deny: ['git push'] };
  expect(decide(input, options).decision).toBe(decision);
  expect(decide(input, { ...options, permissions: 'full' }).decision).toBe(
    decision === 'ask' ? 'deny' : decision,
  );
});
