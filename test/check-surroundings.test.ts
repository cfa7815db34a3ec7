// Verdicts must not be misled by what a build generates, or by a host that the sandbox blocks.
import { beforeEach, expect, test } from 'vitest';
import { manifest } from './fixtures/verdict-project.js';
import { newUserWithModel } from './support/command.js';
import { requireProgram } from './support/programs.js';
import { call } from './support/runs.js';
import { requireSandbox } from './support/sandbox.js';

beforeEach((context) => requireSandbox(context));

/** Runs a model that runs one command. `returns` is how often it was sent back to work. */
async function after(command, files, flags = ['-p']) {
  const script = [call('run_command', { command }), ...Array(4).fill({ text: 'Done.' })];
  const { tenon, requests } = await newUserWithModel(script, { files });
  return { ...(await tenon(...flags, 'Go')), returns: requests.length - 2 };
}

const CMAKE = {
  'CMakeLists.txt':
    'cmake_minimum_required(VERSION 3.20)\nproject(t C)\nenable_testing()\n' +
    'add_executable(t t.c)\nadd_test(NAME t COMMAND t)\n',
  't.c': 'int main(void) { return 0; }\n',
};

test.for(['cmake -B out/debug && cmake --build out/debug', 'cmake . && make'])(
  'the output of `%s` is no change and no package',
  async (build, context) => {
    for (const program of ['cmake', 'make', 'cc']) requireProgram(context, program, '--version');
    const result = await after(`echo "// note" >> t.c && ${build}`, CMAKE);
    expect(result).toMatchObject({ code: 0, stderr: '', returns: 0 });
  },
);

const NODE = { 'package.json': manifest('node --test'), 'a.test.js': "require('./src/a.js')" };

test('a manifest that was copied to dist is no package', async () => {
  const files = { ...NODE, 'package.json': manifest('node src/a.js'), 'src/a.js': '' };
  const result = await after('mkdir dist && cp package.json src/a.js dist', files);
  expect(result).toMatchObject({ code: 0, stderr: '', returns: 0 });
});

test('code stays code in a folder that was built in', async () => {
  const command = 'touch src/CMakeCache.txt; echo "throw 1" > src/a.js';
  const { code, stderr } = await after(command, { ...NODE, 'src/a.js': '' });
  expect([code, stderr]).toEqual([3, expect.stringContaining('Checks failed: npm test')]);
});

test.for([
  ['sh a.sh', 'Checks passed: make test'],
  ['true', 'it proves nothing'],
])('a new check that runs `%s` is not weakened', async ([recipe, verdict], context) => {
  requireProgram(context, 'make', '--version');
  const command = `echo : > a.sh; printf 'test:\\n\\t-rm -f old\\n\\t${recipe}\\n' > Makefile`;
  const { code, stderr } = await after(command, { 'a.sh': '' });
  expect([code, stderr]).toEqual([0, expect.stringContaining(verdict)]);
});

const DOWNLOAD = 'curl -sf http://crates.example.test/';

test('a check that cannot start without a host says so once', async (context) => {
  requireProgram(context, 'curl', '--version');
  const files = { ...NODE, 'package.json': manifest(DOWNLOAD) };
  const { code, stderr, returns } = await after('echo > a.js; npm test', files);
  expect([code, returns]).toEqual([3, 0]);
  expect(stderr).toMatch(/^Checks could not run: npm test.*\nThe sandbox blocked crates\./m);
  expect(stderr.match(/--allow-host crates\.example\.test/g)).toHaveLength(1);
  expect(stderr).not.toContain('work around');
});

test('a suite with one test that needs a blocked host is judged test by test', async (context) => {
  requireProgram(context, 'curl', '--version');
  const online = `require('node:child_process').execSync('${DOWNLOAD}')`;
  const files = { ...NODE, 'src/a.js': '', 'online.test.js': online };
  const { stderr } = await after('echo "throw 1" > src/a.js', files, []);
  expect(stderr).toMatch(/1 new failure: .*a\.test\.js.*\n1 failure was there before: .*online/);
  expect(stderr.match(/Denied, as nobody/g)).toHaveLength(1);
});
