import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { makeFolder, makeRepository } from '../../../test/support/folders.js';
import { sandboxStandIn } from '../../../test/support/sandbox-stand-in.js';
import { Rights } from '../rights.js';
import { createGate } from './gate.js';
import { isSecretFile } from './secrets.js';

const outside = makeFolder({ 'notes.txt': 'mine' });
const scratch = makeFolder({ 'output-1.txt': 'long' });
const root = makeRepository({ 'a.txt': 'a', '.env': 'KEY=1', 'home/auth.json': '{}' });
symlinkSync(outside, join(root, 'out'));
symlinkSync(join(outside, 'new.txt'), join(root, 'dangling'));
symlinkSync('.env', join(root, 'innocent.txt'));
symlinkSync('a.txt', join(root, 'server.key'));
symlinkSync('.git/hooks', join(root, 'hooks'));
symlinkSync('loop', join(root, 'loop'));

const read = (path) => ({ kind: 'read', path });
const write = (path) => ({ kind: 'write', path });

async function check(accesses, { permissions = 'workspace', readOnly = false, answer } = {}) {
  const policy = { permissions, allow: [], deny: [] };
  const gate = createGate({
    place: { root, cwd: root },
    rights: new Rights(policy),
    home: join(root, 'home'),
    confinement: sandboxStandIn(),
    scratch,
    env: process.env,
  });
  const asked = [];
  const approve = async (request) => {
    asked.push(request);
    return answer ?? { decision: 'allow' };
  };
  const { refusal: result } = await gate.check([accesses].flat(), { readOnly, approve });
  const decision = asked.length > 0 ? 'ask' : result ? 'deny' : 'allow';
  return { refusal: result?.content[0].text, summary: result?.display.summary, asked, decision };
}

describe('files', () => {
  it.each([
    read('a.txt'),
    read('.git/HEAD'),
    read(join(scratch, 'output-1.txt')),
    write('new/b.txt'),
    write('.gitignore'),
  ])('lets $kind $path pass in the workspace', async (access) =>
    expect((await check(access)).decision).toBe('allow'),
  );

  it.each([
    read(join(outside, 'notes.txt')),
    read('out/notes.txt'),
    read('home/auth.json'),
    write('HOME/config.yaml'),
    write('../sibling.txt'),
    write('dangling'),
    write(join(scratch, 'output-1.txt')),
  ])('denies $kind $path unless permissions are full', async (access) => {
    expect((await check(access)).decision).toBe('deny');
    expect((await check(access, { permissions: 'full' })).decision).toBe('allow');
  });

  it.each([
    ...['.env', '.ENV', 'innocent.txt', 'server.key'].map(read),
    ...['.npmrc', '.git/config', '.git/modules/lib/config'].map(read),
    ...['.git/config', '.GIT/config', '.g\u200cit/config', 'lib/.git', 'hooks/pre-commit'].map(
      write,
    ),
    ...['.tenon/config.yaml', '.MCP.json'].map(write),
  ])('asks before $kind $path', async (access) => {
    expect((await check(access)).decision).toBe('ask');
  });

  it('asks before every write, and no ordinary read, in ask mode', async () => {
    const { asked } = await check([read('a.txt'), write('b.txt')], { permissions: 'ask' });
    expect(asked).toMatchObject([{ action: 'Change a file', subject: 'b.txt' }]);
  });

  it.each([
    [{ readOnly: true, permissions: 'full' }, 'switch to Agent'],
    [{ permissions: 'read-only' }, '--permissions workspace'],
  ])(
    'denies a write without asking under %o, and says what would help',
    async (options, remedy) => {
      expect(await check(write('a.txt'), options)).toMatchObject({
        asked: [],
        refusal: expect.stringContaining(remedy),
      });
    },
  );

  it('tells secret files from their templates', () => {
    const secret = ['.env', 'web/.env.local', 'prod.env', 'TLS.PEM', 'id_ed25519'];
    const harmless = ['.env.example', '.env.local.sample', 'example.env', 'id_rsa.pub', 'env.ts'];
    expect([...secret, ...harmless].filter(isSecretFile)).toEqual(secret);
  });
});

describe('asking', () => {
  it('goes ahead once approved', async () => {
    expect(await check(read('.env'))).toMatchObject({ decision: 'ask', refusal: undefined });
  });

  it("passes on the user's reason", async () => {
    const answer = { decision: 'deny', reason: 'use the example file' };
    expect((await check(read('.env'), { answer })).refusal).toContain('use the example file');
  });

  it('names the flag when nobody can answer', async () => {
    const options = { permissions: 'ask', answer: { decision: 'unattended' } };
    const { refusal } = await check(write('a.txt'), options);
    expect(refusal).toMatch(/nobody.*Do not work around.*--permissions workspace/);
  });

  it('asks nothing about a call that another of its accesses dooms', async () => {
    expect((await check([read('.env'), read('out/notes.txt')])).decision).toBe('deny');
  });

  it('asks one question about a call, with the flag that allows all of it', async () => {
    expect((await check([read('.env'), write('.env')], { permissions: 'ask' })).asked).toEqual([
      {
        action: 'Read and change a file',
        subject: '.env',
        reason: 'It may hold secrets. Every change needs approval.',
        allowedBy: '--permissions full',
      },
    ]);
  });

  it.each([
    ['denied', read('.env'), { answer: { decision: 'deny' } }],
    ['refused: needs approval', read('.env'), { answer: { decision: 'unattended' } }],
    ['refused: outside the project', read('../x'), {}],
    ['refused: read-only', write('a.txt'), { readOnly: true }],
  ])('sums a refusal up for the user as "%s"', async (summary, access, options) => {
    expect((await check(access, options)).summary).toBe(summary);
  });

  it('denies when a guard throws', async () => {
    expect((await check(read('loop'))).refusal).toContain('could not be checked');
  });
});
