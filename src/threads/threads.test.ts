import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { makeFolder } from '../../test/support/folders.js';
import { jsonProject } from '../../test/support/json-project.js';
import { call, deferred, never, resultsIn, textIn } from '../../test/support/runs.js';
import { openInProcess, SERVICES } from '../../test/support/service.js';
import { MemoryStore } from '../core/memory-store.js';
import { ROOT_PATH } from '../core/paths.js';

const ASK = { permissions: 'ask' };
const touch = call('run_command', { command: 'touch made' });

describe.each(SERVICES)('%s', (where, openService) => {
  test("a run records where the thread's files live, beside its sender's settings", async () => {
    const { threads, id, next } = await openService(['Done']);
    await threads.send(id, { content: 'Go', agent: 'agent', settings: { effort: 'low' } });
    const fileLocation = where === 'in process' ? 'local' : 'hybrid';
    expect((await next('run.started')).settings).toEqual({ effort: 'low', fileLocation });
  });

  test('a message sent during a run steers that run, even at its last reply', async () => {
    const [asked, gate] = [deferred(), deferred()];
    const slow = () => {
      asked.resolve();
      return gate.promise;
    };
    const { send, next, model } = await openService([slow, 'Both done']);
    const runId = await send('First');
    await asked.promise;
    expect(await send('Second')).toBe(runId);
    gate.resolve('One done');

    expect(await next('run.finished')).toMatchObject({ runId, text: 'Both done' });
    expect(textIn(model.requests[1])).toMatch(/First\nOne done\nSecond$/);
  });

  test('messages for other agents wait, and each gets a run with its own rights', async () => {
    const gate = deferred();
    const write = call('write_file', { path: 'made', content: 'x' });
    const script = [() => gate.promise, write, 'Planned', 'Changed'];
    const { send, next, model, cwd } = await openService(script);
    await send('Question', 'ask');
    await next('message.received');
    await send('Plan it', 'plan');
    await send('Change it', 'agent');
    gate.resolve('Answer');

    expect(await next('run.finished')).toMatchObject({ text: 'Answer' });
    for (const [agent, text] of Object.entries({ plan: 'Planned', agent: 'Changed' })) {
      expect(await next('run.started')).toMatchObject({ agent });
      expect(await next('run.finished')).toMatchObject({ text });
    }
    expect(existsSync(join(cwd, 'made'))).toBe(false);
    expect(textIn(model.requests[3])).toMatch(/Planned.*Mode: Agent.*Change it$/s);
  });

  test('a stop starts nothing that was waiting, and a message after it gets a new run', async () => {
    const asked = deferred();
    const hang = () => {
      asked.resolve();
      return never();
    };
    const { threads, id, send, next, model } = await openService([hang, 'Done']);
    const stopped = await send('First');
    await asked.promise;
    await send('Waiting');
    await threads.stop(id, stopped);
    const runId = await send('After', 'ask');

    expect(await next('run.finished')).toMatchObject({ runId: stopped, status: 'stopped' });
    expect(await next('run.started')).toMatchObject({ runId, agent: 'ask' });
    await next('run.finished');
    expect(textIn(model.requests[1])).toMatch(/First.*Mode: Ask.*Waiting\nAfter$/s);
  });

  test('an answer that is sent twice does not settle the next question', async () => {
    const request = { action: 'Do', subject: 'it', reason: 'Because' };
    async function askTwice(_call, { approve }) {
      const answers = [await approve(request), await approve(request)];
      return { content: [{ type: 'text', text: answers.map((it) => it.decision).join() }] };
    }
    const project = { ...jsonProject(makeFolder()), call: askTwice };
    const { threads, id, send, next } = await openService([touch, 'Done'], { project });
    await send('Go');
    const first = await next('approval.requested');
    await threads.approve(id, first.approvalId, { decision: 'allow' });
    const second = await next('approval.requested');
    await threads.approve(id, first.approvalId, { decision: 'allow' });
    await threads.approve(id, second.approvalId, { decision: 'deny' });
    expect((await next('tool.finished')).result.content[0].text).toBe('allow,deny');
  });

  test('a stop that comes too late does not stop the next run', async () => {
    const { threads, id, send, next } = await openService(['One', 'Two']);
    const runId = await send('First');
    await next('run.finished');
    await threads.stop(id, runId);
    await send('Second');
    expect(await next('run.finished')).toMatchObject({ status: 'completed', text: 'Two' });
  });

  test('a message outlives a run that failed before taking it, and is not retried unasked', async () => {
    const working = jsonProject(makeFolder());
    const failures = [new Error('The disk is away')];
    const describe = (memo) =>
      failures.length ? Promise.reject(failures.pop()) : working.describe(memo);
    const { send, next, model } = await openService(['Done'], {
      project: { ...working, describe },
    });
    await send('First');
    expect(await next('run.finished')).toMatchObject({ status: 'error' });
    await send('Second');
    await next('run.finished');
    expect(textIn(model.requests[0])).toMatch(/First\nSecond$/);
  });

  test('an unknown agent is refused before anything is stored', async () => {
    const { threads, id, send } = await openService([]);
    await expect(send('Go', 'boss')).rejects.toThrow('There is no agent "boss"');
    expect(await threads.read(id)).toEqual([]);
  });

  test('a message that is sent twice is taken once, during its run and after it', async () => {
    const { threads, id, next, model } = await openService(['Done']);
    const again = () => threads.send(id, { id: 'm1', content: 'Once', agent: 'agent' });
    const runId = await again();
    expect(await again()).toBe(runId);
    await next('run.finished');
    expect(await again()).toBe(runId);
    expect((await threads.read(id)).filter(({ type }) => type === 'run.started')).toHaveLength(1);
    expect(model.requests).toHaveLength(1);
  });

  test('a thread is found by its name, and is deleted, restored and erased only when idle', async () => {
    const { threads, id, send, next } = await openService([never]);
    const runId = await send('Go');
    await expect(threads.delete(id)).rejects.toMatchObject({ code: 'thread-busy' });
    await threads.stop(id, runId);
    await next('run.finished');
    await threads.delete(id);
    expect(await threads.list({ name: 'work' })).toEqual([]);
    await threads.restore(id);
    expect(await threads.list({ name: 'work' })).toMatchObject([{ id, title: 'Work' }]);
    await threads.erase(id);
    expect(await threads.list({ deleted: true })).toEqual([]);
  });
});

test('another service can watch a run, answer its approval and stop it', async () => {
  const holder = await openInProcess([touch, never]);
  const other = await openInProcess([], { file: holder.file });
  const runId = await holder.send('Go');
  await expect(other.send('Me too')).rejects.toMatchObject({ code: 'thread-busy' });

  const { approvalId } = await other.next('approval.requested');
  await other.threads.approve(other.id, approvalId, { decision: 'allow' });
  await other.next('tool.finished');
  await other.threads.stop(other.id, runId);

  expect(await other.next('run.finished')).toMatchObject({ status: 'stopped' });
  expect(existsSync(join(holder.cwd, 'made'))).toBe(true);
  expect(other.seen).toEqual(await holder.threads.read(holder.id));
});

test('a resume ends a crashed run that was told to stop, and continues its task in a new run', async () => {
  const store = new MemoryStore();
  await store.createThread({ id: 't', name: 'work', title: 'Work' });
  const lease = await store.acquire('t');
  const envelope = { threadId: 't', runId: 'crashed', path: ROOT_PATH, time: '' };
  const content = [{ type: 'text', text: 'Go' }];
  const log = [
    { ...envelope, seq: 1, type: 'run.started', agent: 'agent' },
    { ...envelope, seq: 2, type: 'message.received', messageId: 'm', content },
  ];
  await store.append(lease, log, []);
  await store.release(lease);

  const { threads, next } = await openInProcess(['Done'], { store });
  await threads.stop('t', 'crashed');
  const runId = await threads.resume('t');
  expect(await next('run.finished')).toMatchObject({ runId: 'crashed', status: 'stopped' });
  expect(await next('run.finished')).toMatchObject({ runId, text: 'Done' });
});

test('a run cut after any event resumes, and repeats no call that may have had an effect', async () => {
  const reply = { calls: [{ name: 'list_directory' }, ...touch.calls] };
  const script = (request) => (resultsIn(request).length === 0 ? reply : 'Done');
  const allowUntilEnd = async (service) => {
    const { threads, id } = service;
    await threads.approve(id, 'call_1_2', { decision: 'allow' });
    return service.next('run.finished');
  };
  const whole = await openInProcess(script);
  await whole.send('Go');
  await allowUntilEnd(whole);
  const log = await whole.threads.read(whole.id);
  const seqOf = (type) => log.find((event) => event.type === type).seq;

  for (let cut = seqOf('message.received'); cut < log.length; cut++) {
    const store = new MemoryStore();
    await store.createThread({ id: whole.id, name: 'work', title: 'Work' });
    const lease = await store.acquire(whole.id);
    await store.append(lease, log.slice(0, cut), []);
    await store.release(lease);

    const cwd = makeFolder();
    const project = jsonProject(cwd, ASK);
    const describe = () => jsonProject(whole.cwd).describe({}).then(asBefore);
    const asBefore = (description) => ({ ...description, entries: [] });
    const resumed = await openInProcess(script, { store, project: { ...project, describe } });
    expect(await resumed.threads.resume(whole.id)).toBe(log[0].runId);
    expect(await allowUntilEnd(resumed)).toMatchObject({ status: 'completed', text: 'Done' });

    const started = log.findLast(({ type }) => type === 'tool.started').seq;
    const isSafeToRun = cut < started || cut === seqOf('approval.requested');
    expect([cut, existsSync(join(cwd, 'made'))]).toEqual([cut, isSafeToRun]);
    const stored = await resumed.threads.read(whole.id);
    const typesOf = (events) => events.map(({ type }) => type).filter((it) => /finished/.test(it));
    expect(typesOf(stored)).toEqual(typesOf(log));
  }
});
