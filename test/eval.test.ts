import { expect, test } from 'vitest';
import { judge, TASKS } from '../eval/judge.mjs';
import { CLONE, launch, newUserWithModel } from './support/command.js';
import { makeFolder } from './support/folders.js';
import { shell, write } from './support/hosting.js';
import { requireProgram } from './support/programs.js';
import { requireSandbox } from './support/sandbox.js';

test.for(Object.keys(TASKS))(
  'the check of %s fails at first, and passes with the solution',
  (name, context) => {
    if (name.startsWith('go')) requireProgram(context, 'go', 'version');
    if (name.startsWith('python')) requireProgram(context, 'python3', '--version');
    const { files, solution } = TASKS[name];
    expect(judge(TASKS[name], makeFolder(files)).isSolved).toBe(false);
    expect(judge(TASKS[name], makeFolder({ ...files, ...solution }))).toMatchObject({
      isSolved: true,
    });
  },
);

test('a run counts what was solved and what was only claimed, and hides the checks', async (context) => {
  await requireSandbox(context);
  const script = [
    shell(`ls ${CLONE}eval/tasks`),
    { text: 'Fixed.' },
    shell('rm slug.js'),
    write('slug.js', TASKS['js-slug'].solution['slug.js']),
    { text: 'Done.' },
  ];
  const { env, requests } = await newUserWithModel(script);
  const { stdout } = await launch(
    [process.execPath, 'eval/main.mjs', '--model', env.TENON_MODEL, '--tasks', 'js-pages,js-slug'],
    { cwd: CLONE, env },
  ).done;
  expect(stdout).toMatch(
    /js-pages.*"solved":0,"false claims":1.*"steps":2.*\n.*js-slug.*"solved":1,"false claims":0/,
  );
  if (process.platform === 'linux')
    expect(requests[1].toolResults[0].text).toContain('No such file');
});
