// Sub-agents and the team, through the built command.
import { expect, test } from 'vitest';
import { newUserWithModel } from './support/command.js';
import { git, writeFiles } from './support/folders.js';
import { call } from './support/runs.js';

const write = (content) => call('run_command', { command: `echo ${content} > a.js` });
const say = (text) => ({ text });

async function userWith(script) {
  const user = await newUserWithModel(script);
  writeFiles(user.tenonHome, { 'config.yaml': 'permissions: full\nchecks: grep -q good a.js\n' });
  return user;
}

test('--agent team shows who does what, and undo takes all of it back', async () => {
  const script = [
    say('Plan'),
    write('bad'),
    say('Built'),
    say('No tests'),
    say('It fails'),
    write('good'),
    say('Mended'),
    say('It works.'),
  ];
  const { tenon, project, requests } = await userWith(script);
  const { code, stdout, stderr } = await tenon('--agent', 'team', 'Go');
  expect({ code, stdout }).toEqual({ code: 0, stdout: 'It works.\n' });
  expect(stderr).toMatch(
    /\[developer\] · run_command echo bad.*\[checks\] +exit 1.*Checks passed/s,
  );
  expect(requests.flatMap(({ violations }) => violations)).toEqual([]);
  await tenon('undo');
  expect(git(project, 'status', '--porcelain')).toBe('');
});

test("the team's exit code is that of the checks", async () => {
  const script = [say('Plan'), write('bad'), ...Array(5).fill(say('All tests pass.'))];
  expect((await (await userWith(script)).tenon('-p', '--agent', 'team', 'Go')).code).toBe(3);
});

test("a child's steps are progress, and only the root's answer is printed", async () => {
  const script = [
    call('delegate', { task: 'Write it' }),
    write('good'),
    say('REPORT'),
    say('Done.'),
  ];
  const { tenon } = await userWith(script);
  const { stdout, stderr } = await tenon('Go', '--session', 's');
  expect(stdout).toBe('Done.\n');
  expect(stderr).toMatch(/· delegate Write it\n\[agent 1\] · run_command echo good/);
  expect((await tenon('threads', 'show', 's')).stdout).toContain('[agent 1] REPORT');
});
