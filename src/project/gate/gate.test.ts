import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { makeFolder, makeRepository } from '../../../test/support/folders.js';
import { gateWithStandIn } from '../../../test/support/sandbox-stand-in.js';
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

async function check(
  accesses,
  { permissions = 'workspace', readOnly = false, answer, dirs, project = root } = {},
) {
  const policy = { permissions, allow: [], deny: [], dirs };
  const gate = gateWithStandIn({ root: project, home: join(root, 'home'), scratch, policy });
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
    read('/etc/passwd'),
    ...['.env', 'innocent.txt', 'server.key', '.npmrc', '.git/config'].map(read),
    write('new/b.txt'),
    write('.gitignore'),
  ])('lets $kind $path pass in the workspace', async (access) =>
    expect((await check(access)).decision).toBe('allow'),
  );

  it.each([
    read('home/auth.json'),
    read('~/.ssh/id_ed25519'),
    write('HOME/config.yaml'),
    write('/etc/passwd'),
    write(join(scratch, 'output-1.txt')),
  ])('denies $kind $path unless permissions are full', async (access) => {
    expect((await check(access)).decision).toBe('deny');
    expect((await check(access, { permissions: 'full' })).decision).toBe('allow');
  });

  it.each([read(join(outside, 'notes.txt')), read('out/notes.txt'), write('dangling')])(
    'asks to add the folder before $kind $path',
    async (access) => {
      expect(await check(access)).toMatchObject({
        asked: [
          { subject: outside, allowedBy: `--add-dir ${outside}`, always: { dirs: [outside] } },
        ],
        refusal: undefined,
      });
      expect((await check(access, { answer: { decision: 'deny' } })).summary).toBe('denied');
      expect((await check(access, { dirs: [outside] })).decision).toBe('allow');
      expect((await check(access, { permissions: 'full' })).decision).toBe('allow');
    },
  );

  it('asks about the one file, where its folder holds the home', async () => {
    expect((await check(write('../sibling.txt'))).asked).toEqual([
      {
        action: 'Change a file outside the project',
        subject: join(root, '../sibling.txt'),
        reason: expect.stringContaining('is outside the project'),
      },
    ]);
  });

  it('asks first when the project is the home folder', async () => {
    const project = process.env.HOME;
    expect((await check(read('a.txt'), { project })).asked).toMatchObject([
      { action: 'Work in your whole home folder', subject: project },
    ]);
    expect((await check(read('a.txt'), { project, dirs: ['~'] })).decision).toBe('allow');
  });

  it.each([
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
    expect(await check(write('.mcp.json'))).toMatchObject({ decision: 'ask', refusal: undefined });
  });

  it("passes on the user's reason", async () => {
    const answer = { decision: 'deny', reason: 'use the example file' };
    expect((await check(write('.mcp.json'), { answer })).refusal).toContain('use the example file');
  });

  it('names the flag when nobody can answer', async () => {
    const options = { permissions: 'ask', answer: { decision: 'unattended' } };
    const { refusal } = await check(write('a.txt'), options);
    expect(refusal).toMatch(/nobody.*Do not work around.*--permissions workspace/);
  });

  it('asks nothing about a call that another of its accesses dooms', async () => {
    expect((await check([write('.mcp.json'), read('home/auth.json')])).decision).toBe('deny');
  });

  it('asks one question about a call, with the flag that allows all of it', async () => {
    expect((await check([write('a.txt'), write('b.txt')], { permissions: 'ask' })).asked).toEqual([
      {
        action: 'Change a file',
        subject: 'a.txt, b.txt',
        reason: 'Every change needs approval.',
        allowedBy: '--permissions workspace',
      },
    ]);
  });

  it.each([
    ['denied', write('.mcp.json'), { answer: { decision: 'deny' } }],
    ['refused: needs approval', write('.mcp.json'), { answer: { decision: 'unattended' } }],
    ['refused: outside the project', read('../x'), {}],
    ['refused: read-only', write('a.txt'), { readOnly: true }],
  ])('sums a refusal up for the user as "%s"', async (summary, access, options) => {
    expect((await check(access, options)).summary).toBe(summary);
  });

  it('denies when a guard throws', async () => {
    expect((await check(read('loop'))).refusal).toContain('could not be checked');
  });
});
