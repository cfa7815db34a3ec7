import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createCoder } from '../../src/coder/coder.js';
import { MemoryStore } from '../../src/core/memory-store.js';
import { scriptedModel } from '../../src/testing/scripted-model.js';
import { makeRepository } from './folders.js';
import { jsonProject } from './json-project.js';
import { call, collect } from './runs.js';

export const write = (path, content = 'new') => call('write_file', { path, content });
export const shell = (command, more) => call('run_command', { command, ...more });

/**
 * A thread in a new repository. `scripts` has the replies of each agent, under the end of its path:
 * `/` for the root, and for a delegated child, the id that the test gave to the call.
 */
export function coding(scripts, { files, policy, create = createCoder, ...options } = {}) {
  const cwd = makeRepository(files);
  const project = jsonProject(cwd, { permissions: 'full', ...policy });
  const model = scriptedModel((request) => {
    const name = Object.keys(scripts).find((it) => request.path.endsWith(it));
    const reply = scripts[name]?.shift() ?? new Error(`No reply is left for ${request.path}`);
    return typeof reply === 'function' ? reply(request) : reply;
  });
  const thread = { store: new MemoryStore(), threadId: 't' };
  const agent = create({ project, model, ...options });
  return {
    cwd,
    project,
    model,
    agent,
    thread,
    run: (task = 'Go', more) => collect(agent.stream(task, { ...thread, ...more })),
    requestsOf: (name) => model.requests.filter(({ path }) => path.endsWith(name)),
    read: (path) => readFileSync(join(cwd, path), 'utf8'),
  };
}
