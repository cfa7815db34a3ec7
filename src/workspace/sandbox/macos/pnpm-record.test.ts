import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeFolder } from '../../../../test/support/folders.js';
import { textAt } from '../../../../test/support/sandboxed.js';
import { renameStore } from './pnpm-record.js';

const RECORD = 'node_modules/.modules.yaml';
const [USERS, OWN] = ['/Users/zoë/Library/pnpm/store', '/Users/zoë/.tenon/layers/a$&b/.pnpm-store'];
const yaml = (store) => `note: ${USERS}\nstoreDir: ${store}/v10\nvirtualStoreDir: .pnpm\n`;
const json = (store) => JSON.stringify({ storeDir: `${store}/v11`, virtualStoreDir: '.' }, null, 2);

test.each([yaml, json])('only the store is renamed, there and back: %o', (record) => {
  const project = makeFolder({ [RECORD]: record(USERS) });
  renameStore(project, USERS, OWN);
  expect(textAt(project, RECORD)).toBe(record(OWN));
  renameStore(project, OWN, USERS);
  expect(textAt(project, RECORD)).toBe(record(USERS));
});

test('a record of another store stays, and none is made where there is none', () => {
  const [other, empty] = [makeFolder({ [RECORD]: yaml('/other') }), makeFolder()];
  for (const project of [other, empty]) renameStore(project, USERS, OWN);
  expect([textAt(other, RECORD), readdirSync(empty)]).toEqual([yaml('/other'), []]);
});

test.each([RECORD, 'node_modules'])('a link at %s is not followed', (link) => {
  const [project, outside] = [makeFolder(), makeFolder({ [RECORD]: yaml(USERS) })];
  if (link === RECORD) mkdirSync(join(project, 'node_modules'));
  symlinkSync(join(outside, link), join(project, link));
  renameStore(project, USERS, OWN);
  expect(textAt(outside, RECORD)).toBe(yaml(USERS));
});

test('a named pipe in its place does not make Tenon wait', () => {
  const project = makeFolder({ 'node_modules/a': '' });
  execFileSync('mkfifo', [join(project, RECORD)]);
  expect(() => renameStore(project, USERS, OWN)).not.toThrow();
});
