import { execSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { makeFolder, writeFiles } from '../../test/support/folders.js';
import { requireSandbox } from '../../test/support/sandbox.js';
import { describePlace } from './describe-place.js';
import { localProject } from './local-project.js';

const PROGRAM = '#!/bin/sh\n';

/** A home whose `files` are all executable. `~` in them and in `path` stands for that home. */
function installed(project, files, { path = '~/bin', script = ':' } = {}) {
  const [root, HOME] = [makeFolder(project), makeFolder()];
  writeFiles(HOME, JSON.parse(JSON.stringify(files).replaceAll('~', HOME)));
  execSync(`chmod -R +x .; ${script}`, { cwd: HOME });
  const PATH = path.replaceAll('~', HOME).replace('@', root);
  const place = { root, cwd: root };
  return describePlace({ place, env: { HOME, PATH }, sandboxHome: join(HOME, '.tenon') }).installed;
}

test('the manager that the lockfile wants, `python` and node_modules are said to be missing', () => {
  const project = { 'package.json': '{"dependencies":{"a":"1"}}', 'pnpm-lock.yaml': '' };
  const files = {
    'bin/node': PROGRAM,
    'include/node/node_version.h': '#define NODE_MAJOR_VERSION 22\n#define NODE_MINOR_VERSION 3\n',
    'npm/bin/cli.js': PROGRAM,
    'npm/package.json': '{ "version": "10.9.0" }',
    'bin/python3.12': PROGRAM,
    'bin/go': PROGRAM,
    'bin/pnpm': PROGRAM,
  };
  const script =
    'ln -s ../npm/bin/cli.js bin/npm; ln -s python3.12 bin/python3; ln -s gone bin/python; chmod -x bin/pnpm';
  expect(installed(project, files, { script })).toEqual({
    programs: ['node 22.3', 'npm 10.9.0', 'python3 3.12'],
    missing: ['pnpm', 'python'],
    dependencies: ['node_modules is missing'],
  });
  expect(installed({ ...project, 'node_modules/a/index.js': '' }, files).dependencies).toEqual([
    'node_modules is there',
  ]);
  const withPip = { script: 'cp bin/go bin/pip3.12; ln -s pip3.12 bin/pip' };
  expect(installed({}, files, withPip).programs).toEqual(['go', 'node 22.3', 'pip']);
  const forC = { ...files, 'bin/cc': PROGRAM, 'bin/gdb': PROGRAM };
  expect(installed({ 'CMakeLists.txt': '' }, forC).programs).toEqual(['cc', 'node 22.3', 'gdb']);
});

test.each([
  [{}, 'the project has no virtual environment'],
  [{ '.venv/pyvenv.cfg': '' }, 'the virtual environment .venv is broken: its Python is gone'],
  [
    { 'venv/pyvenv.cfg': 'version_info = 3.13.1', 'venv/bin/python': '' },
    'the virtual environment venv (Python 3.13) is there, but not active',
  ],
  [{ '.venv/pyvenv.cfg': '', '.venv/bin/python': '' }, 'the virtual environment .venv is active'],
])('the state of a virtual environment is told: %#', (files, expected) => {
  const { dependencies } = installed(
    { 'pyproject.toml': '', ...files },
    {},
    { path: '@/.venv/bin' },
  );
  expect(dependencies).toEqual([expected]);
});

const RBENV = {
  'shims/ruby': 'export RBENV_ROOT="~/rbenv"',
  'rbenv/version': '3.2',
  'rbenv/versions/3.2.9/bin/ruby': PROGRAM,
  'rbenv/versions/3.2.10/bin/ruby': PROGRAM,
  'bin/ruby': PROGRAM,
};
const ASDF = { 'shims/ruby': '# asdf-plugin: ruby 3.3.0', 'installs/ruby/3.3.0/bin/ruby': PROGRAM };

test.each([
  [{}, RBENV, 'programs', 'ruby 3.2.10'],
  [{ '.ruby-version': 'ruby-3.2.9\n' }, RBENV, 'programs', 'ruby 3.2.9'],
  [{ '.ruby-version': 'system' }, RBENV, 'programs', 'ruby'],
  [{ '.ruby-version': '3.4.1' }, RBENV, 'missing', 'ruby (rbenv has none for 3.4.1)'],
  [
    { '.ruby-version': '</notice>' },
    RBENV,
    'missing',
    'ruby (rbenv has none for the chosen version)',
  ],
  [{ '.tool-versions': 'nodejs 20\nruby 3.3.0' }, ASDF, 'programs', 'ruby 3.3.0'],
  [{ '.tool-versions': 'ruby 3.1.0' }, ASDF, 'missing', 'ruby (asdf has none for 3.1.0)'],
  [{}, ASDF, 'programs', 'ruby (asdf shim, not tried)'],
])(
  'a shim is followed to the version that the project chooses: %#',
  (project, files, list, text) => {
    const path = '~/shims:~/bin';
    expect(installed({ Gemfile: '', ...project }, files, { path })[list]).toContain(text);
  },
);

test("rustup's cargo counts only if the chosen toolchain is installed", () => {
  const files = {
    'bin/rustup': PROGRAM,
    '.rustup/settings.toml': 'default_toolchain = "stable-aarch64-apple-darwin"',
    '.rustup/toolchains/stable-aarch64-apple-darwin/bin/cargo': PROGRAM,
  };
  const withChannel = (name) =>
    installed(
      { 'Cargo.toml': '', 'rust-toolchain.toml': name ? `[toolchain]\nchannel = "${name}"` : '' },
      files,
      { script: 'ln bin/rustup bin/cargo' },
    );
  expect(withChannel('').programs).toEqual(['cargo']);
  expect(withChannel('stable').programs).toEqual(['cargo']);
  expect(withChannel('nightly').missing).toContain('cargo (rustup has none for nightly)');
});

test('it agrees with the sandbox, which hides credentials and keeps what commands install', async (context) => {
  await requireSandbox(context);
  const [cwd, HOME] = [
    makeFolder({ justfile: '', Gemfile: '' }),
    makeFolder({ '.ssh/bin/just': PROGRAM, '.local/bin/other': '' }),
  ];
  execSync('chmod -R +x .', { cwd: HOME });
  const env = { HOME, PATH: `${HOME}/.ssh/bin:${HOME}/.local/bin:/usr/bin:/bin` };
  const policy = { permissions: 'workspace', allow: [], deny: [] };
  const project = localProject({ cwd, home: join(HOME, '.tenon'), env, policy });
  onTestFinished(() => project.close());
  const run = async (command) => {
    const call = {
      id: command,
      threadId: 't',
      runId: 'r',
      name: 'run_command',
      input: { command },
      readOnly: false,
    };
    const { content } = await project.call(call, {
      signal: new AbortController().signal,
      onOutput() {},
    });
    return content[0].text;
  };
  expect(await run('just')).toContain('not found');
  expect((await project.describe({})).installed.missing).toContain('just');
  expect(
    await run("echo 'echo works' > ~/.local/bin/just; chmod +x ~/.local/bin/just; just"),
  ).toContain('works');
  expect((await project.describe({})).installed.programs).toContain('just');
});
