// The snapshots that a user stored with any release must open in this one. Never edit the fixture.
import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { historyWith, pathsOf } from '../../../test/fixtures/history-project.js';
import { writeFiles } from '../../../test/support/folders.js';

const FIXTURE = new URL('../../../test/fixtures/snapshots-format-1.json', import.meta.url);
const { json, base64 } = JSON.parse(readFileSync(FIXTURE, 'utf8'));

const START = { '.gitignore': '*.log\n', edited: 'old\r\n', 'gone/é': 'secret' };
const FIRST = 'rm -r gone; ln -s edited link; printf new > edited; chmod 755 edited; : > x.log';

const nameFor = (text) => createHash('sha256').update(text).digest('hex').slice(0, 24);

test('format 1 opens: its undone run is redone, and both runs are undone', async () => {
  const project = historyWith(START);
  const start = project.files();
  project.user(FIRST);
  const store = join(project.home, 'snapshots', nameFor(project.root));
  for (const [name, it] of Object.entries(json)) writeFiles(store, { [name]: JSON.stringify(it) });
  for (const [name, it] of Object.entries(base64)) {
    writeFiles(store, { [name]: Buffer.from(it, 'base64') });
  }

  expect(await project.redo()).toMatchObject({ threadId: 'thread', runId: 'second' });
  expect(project.files().later).toBe('later');
  await project.undo();
  expect(pathsOf((await project.undo()).uncovered)).toEqual(['x.log']);
  expect(project.files()).toEqual({ ...start, 'x.log': '' });
  expect(statSync(join(project.root, 'gone/é')).mode & 0o777).toBe(0o600);
});

test('format 1 is what is written', async () => {
  const project = historyWith(START);
  project.user('chmod 755 gone; chmod 644 edited; chmod 600 gone/*');
  await project.command(FIRST, { runId: 'first' });
  await project.command('printf later > later; chmod 644 later', { runId: 'second' });
  await project.undo();
  const varying = new Set(['began', 'ended', 'at', 'root']);
  const shapeOf = (text) =>
    JSON.parse(text, (key, value) => (varying.has(key) || /^\w{8}-/.test(value) ? '' : value));
  for (const name of [
    'store.json',
    ...['first', 'second'].map((it) => `runs/${nameFor(it)}.json`),
  ]) {
    const written = readFileSync(join(project.store, name), 'utf8');
    expect(shapeOf(written)).toEqual(shapeOf(JSON.stringify(json[name])));
  }
});
