// The built command is killed between the files of one patch.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLI, launch, newUserWithModel } from './support/command.js';
import { makeFolder } from './support/folders.js';
import { patch } from './support/patches.js';
import { call } from './support/runs.js';

const FILES = { a: 'one\n', b: 'two\n', old: 'gone\n', z: 'last\n' };
const PATCH = patch(
  ...['*** Update File: a', '-one', '+1'],
  '*** Delete File: old',
  ...['*** Update File: b', '*** Move to: lib/c'],
  ...['*** Add File: new/d', '+made'],
  ...['*** Update File: z', '-last', '+9'],
);

const killerAfter = (name) => `
  const promises = require('node:fs/promises');
  const { rename } = promises;
  promises.rename = async (from, to) => {
    await rename(from, to);
    if (to.endsWith('/${name}')) process.kill(process.pid, 'SIGKILL');
  };`;

function filesIn(folder) {
  const paths = readdirSync(folder, { recursive: true }).filter((it) => !/^\.git\b/.test(it));
  const isFile = (path) => statSync(join(folder, path)).isFile();
  return Object.fromEntries(
    paths.map((path) => [path, isFile(path) ? readFileSync(join(folder, path), 'utf8') : 'folder']),
  );
}

test.for([
  ['lib/c', true],
  ['new/d', false],
])('killed after %s, and resumed: %s, undo brings every file back', async ([name, resumes]) => {
  const script = [call('apply_patch', PATCH), { text: 'Done.' }];
  const user = await newUserWithModel(script, { api: 'openai', files: FILES });
  const killer = join(makeFolder({ 'kill.cjs': killerAfter(name) }), 'kill.cjs');
  const command = [process.execPath, '--require', killer, CLI, '--session', 's', '-p', 'Go'];
  const { code } = await launch(command, { cwd: user.project, env: user.env }).done;
  expect([code, filesIn(user.project).a]).toEqual([null, '1\n']);
  if (resumes) {
    expect((await user.tenon('--session', 's', '-p')).code).toBe(0);
    expect(JSON.stringify(user.requests.at(-1))).toContain('its outcome is unknown');
    expect(filesIn(user.project).z).toBe(FILES.z);
  }
  await user.tenon('undo', '--force');
  expect(filesIn(user.project)).toEqual(FILES);
});
