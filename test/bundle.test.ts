// A library that works from source can still break in the bundle, so each lazy one is used here.
import { expect, onTestFinished, test } from 'vitest';
import { newUser, newUserWithModel } from './support/command.js';
import { startHub } from './support/hub.js';
import { png } from './support/images.js';
import { startModelServer } from './support/model-server.js';

test('the built command reads applyTo, globs, images, diffs and shell syntax', async () => {
  const files = {
    '.github/instructions/ts.instructions.md': '---\napplyTo: "**/*.ts"\n---\nTS-RULE',
    'a.ts': 'one\n',
    'b.ts': 'two\n',
    'c.png': png(3, 2),
  };
  const calls = [
    { name: 'list_directory', input: { glob: '*.{png,jpg}' } },
    { name: 'read_file', input: { path: 'c.png' } },
    { name: 'diff_files', input: { a: 'a.ts', b: 'b.ts' } },
    { name: 'run_command', input: { command: 'cat a.ts | wc -l' } },
  ];
  const { tenon, requests } = await newUserWithModel([{ calls }, { text: 'Done' }], { files });

  expect(await tenon('-p', 'Go')).toMatchObject({ code: 0, stdout: 'Done\n' });
  const expected = ['c.png', '3x2 image', '-one\n+two', '1\n'].map((it) =>
    expect.stringContaining(it),
  );
  expect(requests[1].toolResults.map(({ text }) => text)).toEqual(expected);
  expect(requests.map(({ text }) => text.includes('TS-RULE'))).toEqual([false, true]);
});

test('the built command reaches its model through a proxy', async () => {
  const { start, env, server } = await newUserWithModel([{ text: 'Done' }]);
  const direct = await startModelServer([{ text: 'Not through the proxy' }]);
  onTestFinished(() => direct.close());
  // The scripted server also answers requests that are meant for a proxy.
  const proxied = { ...env, ANTHROPIC_BASE_URL: direct.url, HTTP_PROXY: server.url };
  expect(await start(['-p', 'Go'], { env: proxied }).done).toMatchObject({ stdout: 'Done\n' });
});

test('the built command lists the files of a repository on the hub', async () => {
  const hub = await startHub({ 'm-Q8_0.gguf': 'x' });
  const { tenon } = newUser({ env: { HF_ENDPOINT: hub.url } });
  const { stderr } = await tenon('-p', 'Go', '--model', 'local/a/b:Q2_K');
  expect(stderr).toContain('with one of Q8_0.');
});
