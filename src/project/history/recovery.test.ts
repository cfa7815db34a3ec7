// A missing or damaged store, a kill and a second process cost no file.
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { historyOf, historyWith, pathsOf } from '../../../test/fixtures/history-project.js';
import { bundleHistory } from '../../../test/fixtures/snapshots-bundle.js';
import { launch } from '../../../test/support/command.js';
import { makeFolder } from '../../../test/support/folders.js';

describe('a store that is', () => {
  async function afterDamage(script) {
    const project = historyOf(join(makeFolder({ 'project/a': 'A' }), 'project'));
    await project.command('printf agent > a; printf new > b');
    project.user(`cd ${project.store}; chmod -R u+w .; ${script}`);
    return project;
  }
  const AS_LEFT = { a: 'agent', b: 'new' };
  const objectOf = (text) => `objects/$(printf ${text} | git hash-object --stdin | sed 's|..|&/|')`;

  test('missing has nothing to undo, and the next run is covered', async () => {
    const project = await afterDamage('rm -r "$PWD"');
    expect(await project.undo()).toBeUndefined();
    expect(await project.history.changes('run')).toEqual({ files: [], isComplete: false });
    await project.command('rm a', { runId: 'next' });
    await project.undo();
    expect(project.files()).toEqual(AS_LEFT);
  });

  test.each([
    ['without its objects', 'rm -r objects', /cannot be read, so no file was changed/],
    ['damaged in an old version', `echo junk > ${objectOf('A')}`, /no file was changed/],
    ['damaged in a version for redo', `: > ${objectOf('new')}`, /no file was changed/],
    ['mixed up', `cp ${objectOf('new')} ${objectOf('A')}`, /no file was changed/],
    ['damaged in its journal', 'echo { | tee runs/*', /is damaged\. Delete that file/],
    ['of a later format', `echo '{"version":2}' > store.json`, /Upgrade Tenon/],
  ])('%s refuses, and changes no file', async (_name, script, message) => {
    const project = await afterDamage(script);
    await expect(project.undo()).rejects.toThrow(message);
    expect(project.files()).toEqual(AS_LEFT);
  });

  test.each([
    ['without its objects', 'rm -r objects'],
    ['damaged in all that can be made again', 'seq 500 | tee index* lock config HEAD store.json'],
    ['damaged in its index', 'echo junk > index'],
  ])('%s covers the next run', async (_name, script) => {
    const { root, home } = await afterDamage(script);
    const project = historyOf(root, { home });
    expect((await project.command('rm a', { runId: 'next' })).warnings).toEqual([]);
    await project.undo();
    expect(project.files()).toEqual(AS_LEFT);
  });

  test('told of a path outside the project does not go there', async () => {
    const project = await afterDamage(`for f in runs/*; do sed -i.old 's|"b"|"../b"|' $f; done`);
    project.user('printf new > ../b');
    expect(pathsOf((await project.undo()).conflicts)).toEqual(['../b']);
    expect(project.user('cat ../b')).toBe('new');
  });
});

test.skipIf(process.getuid() === 0)('an undo that a folder refused can be repeated', async () => {
  const project = historyWith({ a: 'A', 'locked/b': 'B' });
  const before = project.files();
  await project.command('echo x | tee a locked/b');
  project.user('chmod 555 locked');
  const { conflicts } = await project.undo().finally(() => project.user('chmod 755 locked'));
  expect(conflicts).toEqual([{ path: 'locked/b', reason: expect.stringContaining('permissions') }]);
  await project.undo();
  expect(project.files()).toEqual(before);
});

describe('another process', () => {
  let bundle = '';
  beforeAll(async () => {
    bundle = await bundleHistory(makeFolder());
  });

  function inProcess({ root, home }, code) {
    const script = `
      import fs from 'node:fs';
      import { syncBuiltinESMExports } from 'node:module';
      import { History } from ${JSON.stringify(bundle)};
      const [root, home] = ${JSON.stringify([root, home])};
      const history = new History({ place: { root, cwd: root }, home, env: process.env });
      const die = () => process.kill(process.pid, 'SIGKILL');
      ${code}`;
    const args = [process.execPath, '--input-type=module', '--eval', script];
    return launch(args, { cwd: root, env: { PATH: process.env.PATH } }).done;
  }

  /** Dies just before it renames a file to `path`, which is the last act of restoring one. */
  const killedAt = (path, direction) => `
    const rename = fs.renameSync;
    fs.renameSync = (from, to) => (String(to) === root + '/${path}' ? die() : rename(from, to));
    syncBuiltinESMExports();
    await history.undo({ direction: '${direction}' });`;

  test.each([
    ['undo', 'a', 'undo'],
    ['undo', 'swapped', 'undo'],
    ['undo', 'gone/in', 'redo'],
    ['redo', 'new/in', 'undo'],
  ])('killed in %s at %s is put right by %s', async (killed, path, next) => {
    const project = historyWith({ a: 'A', 'gone/in': 'G', swapped: 'S', z: 'Z' });
    const before = project.files();
    await project.command('rm -r gone swapped; mkdir new swapped; echo | tee a z {new,swapped}/in');
    const after = project.files();
    if (killed === 'redo') await project.undo();
    expect(await inProcess(project, killedAt(path, killed))).toMatchObject({ code: null });
    expect((await project[next]()).conflicts).toEqual([]);
    expect(project.files()).toEqual(next === 'undo' ? before : after);
  });

  test('killed in a command leaves the earlier steps to undo, and that one named', async () => {
    const project = historyWith({ a: 'A' });
    await project.write('a', 'agent');
    await inProcess(
      project,
      `await history.record({ threadId: 'thread', runId: 'run' }, 'anywhere', async () => {
        fs.writeFileSync('unknown', 'U');
        die();
      });`,
    );
    expect((await project.undo()).uncovered).toEqual([
      { path: '.', reason: expect.stringContaining('was not seen to end') },
      { path: 'unknown', reason: expect.stringContaining('since that step'), canForce: true },
    ]);
    expect(project.files()).toEqual({ a: 'A', unknown: 'U' });
  });

  test('records and undoes at the same time as a second', async () => {
    const project = historyWith();
    const both = (code) => Promise.all(['one', 'two'].map((id) => inProcess(project, code(id))));
    const recorded = await both(
      (id) => `for (const name of ['${id}-1', '${id}-2', '${id}-3']) {
        const write = async () => fs.writeFileSync(name, name);
        const owner = { threadId: '${id}', runId: '${id}' };
        const { warnings } = await history.record(owner, [root + '/' + name], write);
        if (warnings.length > 0 || !(await history.fingerprint())) throw new Error(warnings);
      }`,
    );
    expect(recorded.map(({ stderr }) => stderr)).toEqual(['', '']);
    expect(Object.keys(project.files())).toHaveLength(6);
    const undone = await both(
      () => `console.log((await history.undo({ direction: 'undo' })).runId)`,
    );
    expect(undone.map(({ stdout }) => stdout).sort()).toEqual(['one\n', 'two\n']);
    expect(project.files()).toEqual({});
  });
});
