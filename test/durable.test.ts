// The built SDK in processes that are killed.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { threadHandle } from '../src/core/thread-handle.js';
import { openSqliteStore } from '../src/store/index.js';
import { CLONE, eventually, jsonLines, launch } from './support/command.js';
import { makeFolder, writeFiles } from './support/folders.js';
import { count, ofType } from './support/runs.js';

const STEPS = ['first', 'a', 'b', 'c', 'last'];
const OUTPUT = `${STEPS.map((id) => `${id} 0`)}\n`;

async function newProgram() {
  const folder = makeFolder({ effects: '' });
  const store = await openSqliteStore(join(folder, 'threads.db'));
  onTestFinished(() => store.close());
  const script = join(CLONE, 'test/fixtures/durable.js');
  return {
    store,
    start: (name, env = {}) => launch([process.execPath, script, folder, name], { env }),
    open: (...ids) => writeFiles(folder, Object.fromEntries(ids.map((id) => [id, '']))),
    times: (effect) => count(readFileSync(join(folder, 'effects'), 'utf8'), `${effect}\n`),
    finished: async () =>
      ofType(await store.read('t', 0), 'step.finished').map(({ path }) => path.split('/').at(-1)),
  };
}

async function kill({ child, done }) {
  child.kill('SIGKILL');
  await done;
}

test('branches finish out of order across kills inside steps, and none runs twice', async () => {
  const { start, open, times, finished } = await newProgram();
  open('first');
  for (const [index, id] of ['c', 'a', 'b'].entries()) {
    const running = start('workflow');
    await eventually(() => expect(times('begin b')).toBe(index + 1));
    expect(times('begin last')).toBe(0);
    open(id);
    await eventually(async () => expect(await finished()).toContain(id));
    if (id === 'b') await eventually(() => expect(times('begin last')).toBe(1));
    await kill(running);
  }
  open('last');
  expect(await start('workflow').done).toMatchObject({ code: 0, stdout: OUTPUT });
  expect(STEPS.map((id) => times(`begin ${id}`))).toEqual([1, 2, 3, 1, 2]);
});

test('a kill after every single event reruns no finished step', async () => {
  const { start, open, times, finished, store } = await newProgram();
  open(...STEPS);
  const whenFinished = new Map();
  // A run's start and end, and those of its seven steps.
  for (let seq = 1; seq < 16; seq++) {
    expect((await start('workflow', { DIE_AFTER: String(seq) }).done).code).toBeNull();
    for (const id of await finished())
      whenFinished.set(id, whenFinished.get(id) ?? times(`begin ${id}`));
  }
  expect(await start('workflow').done).toMatchObject({ code: 0, stdout: OUTPUT });
  expect(STEPS.map((id) => times(`begin ${id}`))).toEqual(STEPS.map((id) => whenFinished.get(id)));
  expect(await store.read('t', 0)).toHaveLength(16);
});

test.each(['waits', 'has been killed'])(
  "a grandchild's call is approved by another process while its own %s, and runs once",
  async (state) => {
    const { start, store, times } = await newProgram();
    const handle = threadHandle(store, 't');
    const running = start('start');
    await eventually(async () => expect(await handle.approvals()).toHaveLength(1));
    if (state !== 'waits') await kill(running);

    const [{ approvalId, path, request }] = await handle.approvals();
    expect([path, request.subject]).toEqual([
      expect.stringMatching(/^\/child.*\/grandchild/),
      '{"amount":5}',
    ]);
    await handle.approve(approvalId, { decision: 'allow' });
    expect(await (state === 'waits' ? running : start('resume')).done).toMatchObject({
      stdout: 'Paid\n',
    });
    expect(['pay 5', 'ask parent', 'ask child', 'ask grandchild'].map(times)).toEqual([1, 2, 2, 2]);
  },
);

test('a workflow that format 1 stored halfway goes on', async () => {
  const { start, open, times, store } = await newProgram();
  const log = readFileSync(join(CLONE, 'test/fixtures/format-1-workflow.jsonl'), 'utf8');
  await store.createThread({ id: 't', title: 'workflow' });
  const lease = await store.acquire('t');
  await store.append(lease, jsonLines(log), []);
  await store.release(lease);
  open(...STEPS);
  expect(await start('workflow').done).toMatchObject({ code: 0, stdout: OUTPUT });
  expect(STEPS.map((id) => times(`begin ${id}`))).toEqual([0, 0, 1, 0, 1]);
});
