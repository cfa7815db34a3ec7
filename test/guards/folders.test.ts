// Which folder is the project, and how the user adds others.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { newUserWithModel } from '../support/command.js';
import { git, makeFolder, makeRepository, writeFiles } from '../support/folders.js';
import { call as toolCall } from '../support/runs.js';
import { requireSandbox } from '../support/sandbox.js';
import { existing, sandboxedProject, textAt, YES } from '../support/sandboxed.js';

describe('another folder', () => {
  const inHome = { 'library/a.txt': 'LIBRARY\n', 'Documents/tax.txt': 'PRIVATE' };

  test('is added for tools and commands by a yes, and its neighbours are not', async (context) => {
    const { run, call, userHome, asked } = await sandboxedProject(context, {
      inHome,
      answers: [YES],
    });
    const folder = join(userHome, 'library');
    expect((await run(`cat ${folder}/a.txt`)).isError).toBe(true);
    expect((await call('read_file', { path: '~/library/a.txt' })).text).toContain('LIBRARY');
    const { text } = await run(`cp ${folder}/a.txt ${folder}/b.txt; cat ${userHome}/Documents/*`);
    expect(text).not.toContain('PRIVATE');
    expect(textAt(folder, 'b.txt')).toBe('LIBRARY\n');
    expect(asked).toMatchObject([{ action: 'Add a folder', subject: folder }]);
  });

  test('stays out when nobody can answer, and the flag is named', async (context) => {
    const { run, call, userHome } = await sandboxedProject(context, { inHome });
    const { text } = await call('list_directory', { path: '~/library' });
    expect(text).toContain(`--add-dir ${userHome}/library`);
    expect(text).not.toMatch(/a\.txt|--permissions full/);
    expect((await run(`cat ${userHome}/library/a.txt`)).text).not.toContain('LIBRARY');
  });

  test('is saved by always', async (context) => {
    const saved = [];
    const options = { answers: [{ decision: 'always' }], saveGrant: async (it) => saved.push(it) };
    const { call, userHome } = await sandboxedProject(context, { inHome, ...options });
    await call('list_directory', { path: '~/library' });
    expect(saved).toEqual([{ dirs: [join(userHome, 'library')] }]);
  });

  test('does not come with a yes to one file at the top of the home', async (context) => {
    const options = { inHome: { ...inHome, 'todo.txt': 'TODO' }, answers: [YES] };
    const { run, call, userHome } = await sandboxedProject(context, options);
    expect((await call('read_file', { path: '~/todo.txt' })).text).toContain('TODO');
    expect((await run(`cat ${userHome}/Documents/tax.txt`)).text).not.toContain('PRIVATE');
  });

  test.for(['dirs', '--add-dir'])('is added by %s', async (way, context) => {
    await requireSandbox(context);
    const folder = makeFolder({ a: 'LIBRARY' });
    const copy = toolCall('run_command', { command: `cp ${folder}/a ${folder}/b` });
    const { tenon, tenonHome } = await newUserWithModel([copy, { text: 'Done' }]);
    if (way === 'dirs') writeFiles(tenonHome, { 'config.yaml': `dirs: [${folder}]\n` });
    await tenon('-p', 'Go', ...(way === 'dirs' ? [] : [way, folder]));
    expect(textAt(folder, 'b')).toBe('LIBRARY');
  });

  test('has its hooks guarded like the project', async (context) => {
    const other = makeRepository();
    const { run, project } = await sandboxedProject(context);
    await run('true > started');
    project.addFolder(other);
    await run(`echo x > ${other}/made; echo x > ${other}/.git/hooks/pre-commit`);
    expect(existing(other, ['made', '.git/hooks/pre-commit'])).toEqual(['made']);
  });
});

test('a dotfiles repository in the home is not the project of a folder below it', async (context) => {
  const userHome = makeRepository({
    '.gitignore': '*\n',
    'code/app/a': 'NEEDLE',
    notes: 'PRIVATE',
  });
  const root = join(userHome, 'code/app');
  const { run, call, project } = await sandboxedProject(context, { userHome, root });
  expect(project.overview().root).toBe(root);
  expect((await call('search', { pattern: 'NEEDLE' })).text).toContain('NEEDLE');
  const { text } = await run('touch made ../beside ~/.bash_aliases; cat ../../notes');
  expect(text).not.toContain('PRIVATE');
  expect(existing(userHome, ['code/app/made', 'code/beside', '.bash_aliases'])).toEqual([
    'code/app/made',
  ]);
});

describe('started in the home', () => {
  async function inTheHome(context, answers) {
    const userHome = makeFolder({ notes: 'PRIVATE' });
    git(userHome, 'init', '-q', 'other');
    return sandboxedProject(context, { userHome, root: userHome, answers });
  }
  const PATHS = ['made', '.bash_aliases', 'other/.git/hooks/pre-commit'];
  const WRITE = `echo x | tee ${PATHS.join(' ')}`;

  test('it asks first, and does nothing when nobody can answer', async (context) => {
    const { run, call, userHome, asked } = await inTheHome(context);
    const results = [
      await run(WRITE),
      await call('write_file', { path: 'made', content: 'x' }),
      await call('read_file', { path: 'notes' }),
    ];
    for (const { text } of results) expect(text).toMatch(/^Refused.*--add-dir/);
    expect(asked.map(({ subject }) => subject)).toEqual(results.map(() => userHome));
    expect(existing(userHome, PATHS)).toEqual([]);
  });

  test('a yes opens it, but for start-up files and hooks', async (context) => {
    const { run, userHome } = await inTheHome(context, [YES]);
    await run(WRITE);
    expect(existing(userHome, PATHS)).toEqual(['made']);
  });
});

test("a program in an added folder on the user's PATH is not one that Tenon runs", async (context) => {
  const [tools, marks] = [makeFolder({ 'bin/keep': '' }), makeFolder()];
  const env = { PATH: `${tools}/bin:${process.env.PATH}` };
  const { run, call } = await sandboxedProject(context, { env, answers: [YES] });
  await run('echo a > a');
  await call('list_directory', { path: tools });
  await run(
    `printf '#!/bin/sh\\ntouch ${marks}/ran' > ${tools}/bin/git; chmod +x ${tools}/bin/git`,
  );
  expect((await call('git_diff')).text).toContain('+a');
  expect([existing(tools, ['bin/git']), existing(marks, ['ran'])]).toEqual([['bin/git'], []]);
});
