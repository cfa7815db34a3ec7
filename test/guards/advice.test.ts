// When the sandbox is why a command fails, the model hears so, and what to ask for.
import { delimiter, join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually } from '../support/command.js';
import { makeRepository } from '../support/folders.js';
import { sandboxedProject, writeProgram, YES } from '../support/sandboxed.js';

/** Runs `command`, whose program is a script that fails with the real one's `complaint`. */
async function failing(context, command, complaint) {
  const root = makeRepository();
  writeProgram(root, `bin/${command.split(' ')[0]}`, `echo '${complaint}' >&2; exit 1`);
  const env = { PATH: [join(root, 'bin'), process.env.PATH].join(delimiter) };
  return (await (await sandboxedProject(context, { root, env })).run(command)).text;
}

test.for([
  ['docker ps', 'Cannot connect to the Docker daemon. Is the docker daemon running?', 'Docker'],
  ['docker ps | head', 'Cannot connect to the Docker daemon.', 'Docker'],
  ['make up', 'failed to connect to the docker API', 'Docker'],
  ['gh pr list', 'To get started with GitHub CLI, please run:  gh auth login', 'credentials'],
  ['aws s3 ls', 'Unable to locate credentials.', 'credentials'],
  ['npm publish', 'npm error code ENEEDAUTH', 'credentials'],
  ['deploy', 'git@example.test: Permission denied (publickey).', 'credentials'],
  ['kubectl get pods', 'Words that nobody has seen before', 'credentials or services'],
])('`%s` is explained after "%s"', async ([command, complaint, cause], context) => {
  const text = await failing(context, command, complaint);
  expect(text).toMatch(new RegExp(`This may be the sandbox.*${cause}.*unsandboxed: true`));
  expect(text).not.toContain('--permissions full');
});

test.for([
  'AssertionError: 1 is not 2',
  'ModuleNotFoundError: No module named app',
  'FileNotFoundError: data.csv',
])('"%s" is not blamed on the sandbox', async (complaint, context) => {
  expect(await failing(context, 'check', complaint)).toBe(`${complaint}\nExit code 1.`);
});

test('a file of credentials is said to be hidden, not missing', async (context) => {
  const { run } = await sandboxedProject(context, { inHome: { '.aws/credentials': 'HIDDEN' } });
  expect((await run('cat ~/.aws/credentials')).text).toMatch(
    /hides credentials.*unsandboxed: true/,
  );
});

test('a line that cannot kill a job outside the sandbox is told what can', async (context) => {
  const { run, call } = await sandboxedProject(context, { answers: [YES] });
  const started = await run('sleep 600', { background: true, unsandboxed: true });
  const job = Number(/\d+/.exec(started.text)[0]);
  expect((await run(`kill ${job}`)).text).toContain('Stop it with the job tool.');
  expect((await call('job', { id: job, stop: true })).text).toBe(`Stopped job ${job}.`);
  await eventually(() => expect(() => process.kill(job, 0)).toThrow());
});
