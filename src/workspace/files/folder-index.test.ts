import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { git, makeFolder, makeRepository, writeFiles } from '../../../test/support/folders.js';
import { unescapePath } from './escaped-path.js';
import { FolderIndex } from './folder-index.js';

const isNoted = (name) => name === '.env';
const contents = ({ gitFolders, gitPointers, noted }) => ({ gitFolders, gitPointers, noted });

async function indexOf(roots, depth = 'all', isSkipped = undefined) {
  const index = new FolderIndex(() => roots, isNoted, isSkipped);
  await index.refresh(depth);
  return index;
}

test('finds git folders by shape, pointers, sockets and noted files, and follows no link', async () => {
  const root = makeRepository({ 'a/.env': '', 'skipped/.env': '', 'node_modules/x/.env': '' });
  git(root, 'init', '--quiet', '--bare', 'store');
  git(root, 'worktree', 'add', '--quiet', '--no-checkout', 'tree');
  writeFiles(root, { '.git/objects/.env': '', 'store/objects/hidden/.git': '' });
  symlinkSync(makeRepository({ '.env': '' }), join(root, 'link'));
  const server = createServer().listen(join(root, 's'));
  await once(server, 'listening');
  const index = await indexOf([root], 'all', (it) => it.endsWith('/skipped'));
  server.close();

  const paths = (...names) => names.map((it) => join(root, it));
  expect(contents(index)).toEqual({
    gitFolders: paths('.git', '.git/worktrees/tree', 'store'),
    gitPointers: paths('store/objects/hidden/.git', 'tree/.git'),
    noted: paths('a/.env'),
  });
  expect(index.sockets).toEqual(paths('s'));
});

test('visits dependency folders only for "all", and reports those that changed', async () => {
  const root = makeFolder({ 'node_modules/a/.git': '', 'node_modules/b/x': '' });
  await setTimeout(40);
  const index = await indexOf([root], 'sources');
  expect([index.gitPointers, index.takeChangedDependencyFolders()]).toEqual([[], []]);
  await index.refresh('all');
  expect(index.takeChangedDependencyFolders()).toHaveLength(3);
  writeFiles(root, { 'node_modules/b/y': '' });
  await index.refresh('sources');
  expect(index.gitPointers).toHaveLength(1);
  await index.refresh('all');
  expect(index.takeChangedDependencyFolders()).toEqual([join(root, 'node_modules/b')]);
});

test.runIf(process.platform === 'linux')('survives odd names and very deep trees', async () => {
  const root = makeFolder();
  mkdirSync(unescapePath(`${root}/é\udcff`));
  writeFileSync(unescapePath(`${root}/é\udcff/.env`), '');
  execFileSync('mkdir', ['-p', 'deep/'.repeat(1200)], { cwd: root });
  const { noted } = await indexOf([root]);
  execFileSync('rm', ['-rf', 'deep'], { cwd: root });
  expect(noted.map(unescapePath)).toEqual([unescapePath(`${root}/é\udcff/.env`)]);
});

test('a call sees what happened before it, while another is under way', async () => {
  const root = makeFolder();
  for (let at = 0; at < 2000; at++) mkdirSync(join(root, `${at}`));
  const index = new FolderIndex(() => [root], isNoted);
  const first = index.refresh('all');
  await setTimeout(1);
  writeFiles(root, { '.env': '' });
  await index.refresh('all');
  expect(index.noted).toHaveLength(1);
  await first;
});

test('after any changes, an incremental refresh equals a fresh one', async () => {
  const name = fc.constantFrom('a', 'b', '.git', '.env', 'objects', 'refs', 'node_modules');
  const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((it) => it.join('/'));
  const actions = {
    folder: (at) => mkdirSync(at, { recursive: true }),
    file: (at) => writeFiles('/', { [at]: '' }),
    remove: (at) => rmSync(at, { recursive: true }),
    move: renameSync,
    link: (at, to) => symlinkSync(to, at),
    root: (at, _, roots) => roots.splice(1, 1, at),
  };
  const step = fc.tuple(
    fc.constantFrom(...Object.keys(actions), 'folder', 'file'),
    path,
    path,
    fc.constantFrom('none', 'sources', 'all', 'settled'),
  );
  const property = fc.asyncProperty(
    fc.array(step, { maxLength: 25, size: 'max' }),
    async (steps) => {
      const root = makeFolder();
      const roots = [root];
      const index = await indexOf(roots);
      for (const [action, at, to, then] of steps) {
        try {
          actions[action](join(root, at), join(root, to), roots);
        } catch {} // Many random steps are impossible.
        if (then === 'settled') await setTimeout(22);
        if (then === 'none') continue;
        await index.refresh(then === 'sources' ? then : 'all');
        const fresh = await indexOf(roots);
        if (then === 'sources') expect(index.noted).toEqual(fresh.noted);
        else expect(contents(index)).toEqual(contents(fresh));
      }
    },
  );
  await fc.assert(property, { numRuns: 60 });
});
