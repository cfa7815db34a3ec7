import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { coding, shell } from '../../test/support/coding.js';
import { call, ofType, resultsIn } from '../../test/support/runs.js';

/** Makes the calls without running them, and gives the arguments that a guard saw, or the refusal. */
async function understood(name, input) {
  const seen = [];
  const beforeToolCall = (it) => {
    seen.push(it.input);
    return { deny: 'Seen.' };
  };
  const processors = [{ name: 'guard', beforeToolCall }];
  const { run, model } = coding({ '/': [call(name, input), 'Done'] }, { processors });
  await run();
  return seen[0] ?? resultsIn(model.requests.at(-1))[0].text;
}

test.for([
  ['read_file', { file_path: 'a', offset: '3' }, { path: 'a', offset: 3 }],
  ['read_file', { path: 'a', start_line: 10, end_line: 19 }, { path: 'a', offset: 10, limit: 10 }],
  ['read_file', { path: 'a', view_range: [5, -1] }, { path: 'a', offset: 5 }],
  ['read_file', { path: 'a.pdf', pages: '2-5' }, { path: 'a.pdf', offset: 2, limit: 4 }],
  ['read_file', { path: 'a.pdf', pages: '3' }, { path: 'a.pdf', offset: 3, limit: 1 }],
  [
    'run_command',
    { cmd: 'x', tty: true, yield_time_ms: 2000, shell: 'bash', login: true },
    { command: 'x', tty: true, timeout_s: 2 },
  ],
  [
    'update_plan',
    { plan: [{ step: 'A', status: 'pending' }] },
    { todos: [{ text: 'A', status: 'pending' }] },
  ],
  ['run_command', { cmd: 'make', yield_time_ms: 1000 }, { command: 'make' }],
  ['write_file', { filePath: 'a', file_text: '{}' }, { path: 'a', content: '{}' }],
  [
    'edit_file',
    { file_path: 'a', old_string: 'x', new_string: 'y', replaceAll: 'true' },
    { path: 'a', old_text: 'x', new_text: 'y', replace_all: true },
  ],
  ['list_directory', { pattern: '*.ts' }, { glob: '*.ts' }],
  ['search', { query: 'x', '-i': true, '-n': true }, { pattern: 'x', ignore_case: true }],
  ['search', { pattern: 'x', '-A': '20', '-B': 2 }, { pattern: 'x', context: 20 }],
  ['search', { pattern: 'x', case_sensitive: 'false' }, { pattern: 'x', ignore_case: true }],
  [
    'search',
    { pattern: 'x', output_mode: 'files_with_matches' },
    { pattern: 'x', files_only: true },
  ],
  ['run_command', { cmd: 'ls', description: 'List the files' }, { command: 'ls' }],
  ['run_command', { command: ['bash', '-lc', 'ls | wc'] }, { command: 'ls | wc' }],
  ['run_command', { command: ['cat', 'a b; c'] }, { command: "cat 'a b; c'" }],
  ['run_command', { command: 'x', timeout: 300_000 }, { command: 'x', timeout_s: 300 }],
  ['run_command', { command: 'x', timeout: 300 }, { command: 'x', timeout_s: 300 }],
  ['run_command', { command: 'x', timeout_ms: 1500 }, { command: 'x', timeout_s: 1.5 }],
  ['delegate', { prompt: 'Look', description: 'A look' }, { task: 'Look' }],
  [
    'update_todos',
    { todos: [{ content: 'Test', activeForm: 'Testing', status: 'pending' }] },
    { todos: [{ text: 'Test', status: 'pending' }] },
  ],
])('%s understands %j', async ([name, given, meant]) => {
  expect(await understood(name, given)).toEqual(meant);
});

test.for([
  ['run_command', { command: 'x', timeout: 2000 }, /timeout: not understood.*timeout_s/],
  ['run_command', { command: 'x', timeout_ms: 'soon' }, /timeout_ms: not understood/],
  ['run_command', { command: 'x', env: { A: '1' } }, /env: not understood/],
  ['run_command', { command: 'x', cwd: 'a', workdir: 'b' }, /cwd: given twice/],
  ['search', { pattern: 'x', '-L': true, '-c': true }, /-L.*-c: not understood/],
  ['search', { pattern: 'x', output_mode: 'count' }, /output_mode: not understood/],
  ['edit_file', { path: 'a', old_text: 'x', new_text: '', expected_replacements: 2 }, /expected_/],
  ['edit_file', { path: 'a', expected_replacements: 1, replace_all: true }, /given twice/],
])('%s refuses %j', async ([name, given, message]) => {
  expect(await understood(name, given)).toMatch(message);
});

test('a command runs in its workdir', async () => {
  const { run, cwd } = coding(
    { '/': [shell('rm -r out', { workdir: 'web' }), 'Done'] },
    { files: { 'out/a': '', 'web/out/a': '' }, checks: false },
  );
  const [started] = ofType(await run(), 'tool.started');
  expect(started.input).toEqual({ command: 'rm -r out', cwd: 'web' });
  expect(['out', 'web/out'].map((path) => existsSync(join(cwd, path)))).toEqual([true, false]);
});

test('a program that calls the project directly loses no argument either', async () => {
  const { project, cwd } = coding({}, { files: { 'out/a': '' } });
  const input = { command: 'rm -r out', folder: 'web' };
  const result = await project.call(
    { id: 'c', threadId: 't', runId: 'r', name: 'run_command', input, readOnly: false },
    { signal: new AbortController().signal, onOutput() {}, approve() {} },
  );
  expect(result.content[0].text).toContain('folder: not understood');
  expect(existsSync(join(cwd, 'out'))).toBe(true);
});
