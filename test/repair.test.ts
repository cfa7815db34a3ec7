// The built command against aimock, whose reading of the wire formats is not ours.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { LLMock } from '@copilotkit/aimock';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BROKEN_PROJECTS } from './support/broken-projects.js';
import { CLONE, newUser } from './support/command.js';
import { git, makeFolder } from './support/folders.js';
import { environmentFor } from './support/model-server.js';
import { requireProgram } from './support/programs.js';
import { requireSandbox } from './support/sandbox.js';

process.env.PATH += delimiter + join(CLONE, 'node_modules/.bin');
const GOCACHE = makeFolder();

/** Gemini's results are objects, which aimock hands over as JSON. */
function textOf({ content = '' } = {}) {
  return content.startsWith('{') ? JSON.parse(content).output : content;
}

/** Each step is taken only when the result before it says what a model would need to see. */
async function startMock({ test: command, edit }) {
  const call = (name, input) => ({ toolCalls: [{ name, arguments: JSON.stringify(input) }] });
  const steps = [
    [/^$/, call('run_command', { command })],
    [/exit code [1-9]/i, call('search', { pattern: 'a - b' })],
    [new RegExp(edit.path), call('read_file', { path: edit.path })],
    [/return a - b/, call('edit_file', edit)],
    [/^Edited/, call('run_command', { command })],
    [/exit code 0/i, call('git_diff', {})],
    [/^\+\s+return a \+ b/m, { content: 'Fixed the sign. The tests pass.' }],
  ];
  const mock = new LLMock({ port: 0, host: '127.0.0.1' });
  for (const [index, [expected, response]] of steps.entries()) {
    const predicate = ({ messages }) => {
      const results = messages.filter(({ role }) => role === 'tool');
      return results.length === index && expected.test(textOf(results.at(-1)));
    };
    mock.on({ predicate }, response);
  }
  await mock.start();
  onTestFinished(() => mock.stop());
  return mock;
}

async function repair(context, api, language, ...flags) {
  const broken = BROKEN_PROJECTS[language];
  requireProgram(context, ...broken.needs);
  const { model, env } = environmentFor(api, (await startMock(broken)).url);
  const user = newUser({ files: broken.files, env: { ...env, GOCACHE, GOFLAGS: '-vet=off' } });

  expect(await user.tenon('-p', 'the tests fail; fix them', '--model', model, ...flags)).toEqual({
    code: 0,
    stdout: 'Fixed the sign. The tests pass.\n',
    stderr: '',
  });
  const { path, old_text, new_text } = broken.edit;
  const repaired = broken.files[path].replace(old_text, new_text);
  expect(readFileSync(join(user.project, path), 'utf8')).toBe(repaired);
  expect(git(user.project, 'diff', '--name-only')).toBe(`${path}\n`);
  expect(spawnSync(broken.test, { shell: true, cwd: user.project, env: user.env }).status).toBe(0);
}

const LANGUAGES = Object.keys(BROKEN_PROJECTS);

// Go takes long to fill its build cache, so it is tried only in the sandbox.
describe.each(['anthropic', 'openai', 'google', 'openai-compatible'])('over %s', (api) => {
  test.for(LANGUAGES.filter((it) => it !== 'Go'))('it repairs a %s project', (language, context) =>
    repair(context, api, language, '--permissions', 'full'),
  );
});

test.for(LANGUAGES)('in the sandbox it repairs a %s project with no flag', async (it, context) => {
  await requireSandbox(context);
  await repair(context, 'anthropic', it);
});
