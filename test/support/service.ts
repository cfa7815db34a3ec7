import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openSqliteStore } from '../../src/store/index.js';
import { scriptedModel } from '../../src/testing/scripted-model.js';
import { LocalThreads } from '../../src/threads/local-threads.js';
import { makeFolder } from './folders.js';
import { jsonProject } from './json-project.js';

/** A `Threads` service with one thread, whose events `next` reads up to one of a type. */
export async function openService(script, { store, cwd = makeFolder(), project, file } = {}) {
  const path = file ?? join(makeFolder(), 'threads.db');
  const own = store ?? (await openSqliteStore(path));
  const model = scriptedModel(script);
  const opened = project ?? jsonProject(cwd, { permissions: 'ask' });
  const threads = new LocalThreads({
    store: own,
    openProject: () => opened,
    runs: { model, attended: true },
  });
  const { id } = await threads.create({ name: 'work', title: 'Work' });
  const watching = new AbortController();
  const events = threads.watch(id, { after: 0, signal: watching.signal })[Symbol.asyncIterator]();
  onTestFinished(async () => {
    watching.abort();
    await threads.close();
    await own.close?.();
  });
  const seen = [];
  async function next(type) {
    do seen.push((await events.next()).value);
    while (seen.at(-1).type !== type);
    return seen.at(-1);
  }
  const send = (content, agent = 'agent') => threads.send(id, { content, agent });
  return { threads, id, model, cwd, file: path, store: own, seen, next, send };
}
