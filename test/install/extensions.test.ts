// The examples of agents in files, and both scaffolds, against the packed package.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import { CLONE, launch, newUserWithModel } from '../support/command.js';
import { git, makeFolder, writeFiles } from '../support/folders.js';
import { call } from '../support/runs.js';
import { pack, run } from './npm.js';

let installing: Promise<string> | undefined;

async function userOfPackage(script, files) {
  installing ??= pack().then(async (tarball) => {
    const prefix = makeFolder();
    await run(prefix, 'npm', 'install', '--global', '--prefix', prefix, tarball);
    return prefix;
  });
  const prefix = await installing;
  const user = await newUserWithModel(script, { command: [join(prefix, 'bin/tenon')], files });
  return { ...user, installed: join(prefix, 'lib/node_modules/tenon') };
}

test('the examples type-check, and run as they are', async () => {
  const script = [
    call('read_file', { path: '1.sql' }),
    { text: 'It blocks writes.' },
    { text: '1. Add a.md\n2. Record it' },
    call('write_file', { path: 'a.md', content: 'TODO: more\n' }),
    { text: 'Added.' },
    call('audit--record', { actor: 'builder', action: "Added 'a.md'" }),
    call('audit--search', { text: 'A.MD' }),
    call('action_block', { name: 'find-todos' }),
    { text: 'Recorded.' },
    { text: 'Built.' },
  ];
  const files = { '1.sql': 'create index on big (a); -- TODO' };
  const { tenon, project, requests, installed } = await userOfPackage(script, files);
  const folder = join(project, '.tenon');
  cpSync(join(CLONE, 'examples/extensions'), folder, { recursive: true });
  await run(join(folder, 'tools/audit'), 'npm', 'install');

  const reviewed = await tenon('-p', 'Review 1.sql', '--agent', 'migrations', '--trust');
  expect(reviewed).toEqual({ code: 0, stdout: 'It blocks writes.\n', stderr: '' });
  expect(requests[0].text).toMatch(/review database migrations.*CONCURRENTLY/s);

  const built = await tenon('Add a file', '--agent', 'builder', '--allow', 'audit--*');
  expect(built).toMatchObject({
    code: 0,
    stdout: 'Built.\n',
    stderr: expect.stringContaining('2. Record it'),
  });
  expect(readFileSync(join(project, 'a.md'), 'utf8')).toBe('TODO: more\n');
  const [, found, todos] = requests[8].toolResults.map(({ text }) => JSON.parse(text));
  expect([found, todos]).toMatchObject([
    [{ id: 1, actor: 'builder' }],
    { todos: [expect.stringMatching(/^1.sql:1:/)] },
  ]);
  expect(requests[9].body.model).toBe('claude-haiku-5-5');
  const db = new DatabaseSync(join(folder, 'tools/audit/audit.db'));
  expect(db.prepare('select action from entries').get().action).toBe("Added 'a.md'");
  db.close();

  const typeRoots = [join(CLONE, 'node_modules/@types')];
  const compilerOptions = {
    strict: true,
    module: 'nodenext',
    types: ['node'],
    typeRoots,
    noEmit: true,
  };
  const tsconfig = JSON.stringify({ compilerOptions });
  writeFiles(folder, { 'package.json': '{ "type": "module" }', 'tsconfig.json': tsconfig });
  await run(folder, 'npm', 'install', installed, join(installed, 'node_modules/zod'));
  await run(folder, join(CLONE, 'node_modules/.bin/tsc'));
});

test.each([
  ['agents/helper', ['createagent', '-n', 'Helper', '--quick'], ['--agent', 'helper']],
  ['tools/words', ['createtool', '-n', 'Words', '-i', 'words', '-d', 'Counts'], []],
])(
  'the scaffold in %s type-checks, lints, passes its test, and still runs',
  async (name, create, flags) => {
    const { tenon, project, env, requests } = await userOfPackage([{ text: 'Done' }]);
    expect((await tenon(...create)).code).toBe(0);
    const cwd = join(project, '.tenon', name);
    await run(cwd, 'npm', 'install');
    for (const script of ['typecheck', 'lint', 'test']) {
      const { code, stdout, stderr } = await launch(['npm', 'run', script], { cwd, env }).done;
      expect(code, stdout + stderr).toBe(0);
      if (script === 'test') expect(stdout).toMatch(/pass 1\n/);
    }
    expect(await tenon('-p', 'Go', ...flags)).toEqual({ code: 0, stdout: 'Done\n', stderr: '' });
    expect(JSON.stringify(requests[0].body).includes('words--count_words')).toBe(
      flags.length === 0,
    );
    expect(git(project, 'status', '--porcelain', '-uall')).not.toContain('node_modules');
  },
);
