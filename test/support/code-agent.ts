import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { MemoryStore } from '../../src/core/memory-store.js';
import { defineAgent, withHost } from '../../src/index.js';
import { scriptedModel } from '../../src/testing/scripted-model.js';
import { makeRepository } from './folders.js';
import { jsonProject } from './json-project.js';
import { collect } from './runs.js';

/** A code agent in a new repository, with a thread that lasts. */
export function hosted(onMessage, { script = [], files, policy, ...options } = {}) {
  const cwd = makeRepository(files);
  const project = jsonProject(cwd, { permissions: 'full', ...policy });
  const model = scriptedModel(script);
  const agent = withHost(defineAgent({ name: 'mine', onMessage }), { project, model, ...options });
  const thread = { store: new MemoryStore(), threadId: 't' };
  return {
    cwd,
    project,
    model,
    thread,
    ask: (text = 'Go', more) => agent.process(text, { ...thread, ...more }),
    events: (text = 'Go', more) => collect(agent.stream(text, { ...thread, ...more })),
    resume: (more) => agent.resume({ ...thread, ...more }),
    read: (path) => readFileSync(join(cwd, path), 'utf8'),
  };
}
