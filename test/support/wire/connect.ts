// A model joined to a scripted server, for the tests of everything below the `Model` interface.
import { onTestFinished } from 'vitest';
import { resolveModel } from '../../../src/models/resolve-model.js';
import { environmentFor, startModelServer } from '../model-server.js';

export const TOOLS = [
  {
    name: 'read_file',
    description: 'Reads a file',
    inputSchema: { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] },
  },
  { name: 'list_all', description: 'Lists files', inputSchema: { type: 'object' } },
];

export const PNG = {
  type: 'image',
  mediaType: 'image/png',
  data: 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYAAAAAYAAjCB0C8AAAAASUVORK5CYII=',
};

const partsOf = (content) =>
  content.map((part) => (typeof part === 'string' ? { type: 'text', text: part } : part));

export const user = (...content) => ({ role: 'user', content: partsOf(content) });
export const assistant = (...content) => ({ role: 'assistant', content: partsOf(content) });
export const call = (id, input = {}) => ({ type: 'tool-call', id, name: 'read_file', input });
export const result = (callId, ...content) => ({
  role: 'tool',
  callId,
  name: 'read_file',
  content: partsOf(content),
  isError: false,
});

/** The messages that a reply adds to a thread, as a new process would read them back. */
export function turnOf(reply) {
  const calls = reply.content.filter((part) => part.type === 'tool-call');
  const message = { role: 'assistant', content: reply.content, origin: reply.model };
  const answers = calls.length > 0 ? calls.map(({ id }) => result(id, 'contents')) : [user('More')];
  return JSON.parse(JSON.stringify([message, ...answers]));
}

export async function serve(script, options) {
  const server = await startModelServer(script, options);
  onTestFinished(() => server.close());
  return server;
}

/** `ask` sends a prompt, and `events` collects what the model reports on the way. */
export function talkTo(model) {
  const events = [];
  const ask = (messages = [user('Hello')], { signal, onEvent, ...request } = {}) =>
    model.generate(
      { system: 'Be brief.', tools: TOOLS, cacheKey: 'thread', messages, ...request },
      {
        signal: signal ?? new AbortController().signal,
        onEvent(event) {
          events.push(event);
          onEvent?.(event);
        },
      },
    );
  return { model, ask, events, eventsOf: (type) => events.filter((event) => event.type === type) };
}

export function modelAt(api, url, { id, env, limits, ...options } = {}) {
  const setup = environmentFor(api, url);
  return resolveModel(id ? `${api}/${id}` : setup.model, {
    env: { ...setup.env, ...env },
    limits: { retryDelayMs: 1, longestWaitMs: 500, ...limits },
    ...options,
  });
}

export async function connect(api, script, { routes, ...options } = {}) {
  const server = await serve(script, { routes });
  return { ...server, ...talkTo(modelAt(api, server.url, options)) };
}
