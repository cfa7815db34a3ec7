// The built command against a real model, local or on a real server. docs/models.md says how to run it.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { forNpm } from '../install/npm.js';
import { BROKEN_PROJECTS } from '../support/broken-projects.js';
import { jsonLines, newUser } from '../support/command.js';
import { makeFolder } from '../support/folders.js';

const { TENON_TEST_MODEL: model, TENON_TEST_MODEL_URL: url } = process.env;
const isLocal = model?.startsWith('local');
if (!isLocal && !(model && url)) throw new Error('Set TENON_TEST_MODEL and TENON_TEST_MODEL_URL.');
/** Every test has a new user, and they share what a local model downloads. */
const downloads = makeFolder();

function userWith(files) {
  const env = { TENON_MODEL: model, OLLAMA_HOST: url, OPENAI_COMPATIBLE_BASE_URL: url };
  const TENON_HOME = join(makeFolder(), 'tenon');
  mkdirSync(TENON_HOME);
  symlinkSync(downloads, join(TENON_HOME, 'local'));
  const user = newUser({ files, env: { ...(isLocal && forNpm), ...env, TENON_HOME } });
  async function ask(task, ...flags) {
    const args = ['--json', '--session', 's', '--max-steps', '8', ...flags];
    const { code, stdout } = await user.start(args, { input: task }).done;
    const events = jsonLines(stdout);
    const calls = events.filter(({ type }) => type === 'tool.started').map(({ name }) => name);
    return { code, calls, ...events.at(-1) };
  }
  return { ...user, ask };
}

test('it reads a file and answers from it', async () => {
  const { ask } = userWith({ 'notes.txt': 'The launch code is PLUM-42.\n' });
  const { code, calls, text, usage } = await ask('Read notes.txt and tell me the launch code.');
  expect(code).toBe(0);
  expect(calls).toContain('read_file');
  expect(text).toContain('PLUM-42');
  expect(usage.inputTokens).toBeGreaterThan(2000);
});

test('it creates a file', async () => {
  const { ask, project } = userWith({ 'README.md': '# Demo\n' });
  await ask('Create a file hello.txt containing the word hello.');
  expect(readFileSync(join(project, 'hello.txt'), 'utf8')).toMatch(/hello/i);
});

test('a message beyond the window is refused, and never trimmed in silence', async () => {
  const words = Array.from({ length: 100_000 }, (_, n) => n).join(' ');
  const { code, error } = await userWith({}).ask(`Count these: ${words}`);
  expect([code, error.code]).toEqual([1, 'context-overflow']);
});

// Whether it succeeds depends on the model, so that is reported. Tenon must end the run cleanly.
test.for([
  'In calc.py, add() subtracts. Read the file, then edit it so that it adds.',
  'the tests fail; fix them',
])('"%s" ends with an answer or at a limit', async (task) => {
  const { files, test: command } = BROKEN_PROJECTS.Python;
  const { ask, project, env } = userWith(files);
  const { code, status, calls } = await ask(task, '--allow', command);
  const isRepaired = spawnSync(command, { shell: true, cwd: project, env }).status === 0;
  console.log(`${isRepaired ? 'Repaired' : 'Not repaired'}, ${status}: ${calls.join(', ')}`);
  expect({ completed: 0, limit: 3 }[status]).toBe(code);
});
