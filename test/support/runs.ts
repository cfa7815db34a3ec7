import * as z from 'zod';
import { onAbort } from '../../src/core/abort.js';
import { Agent } from '../../src/core/agent.js';
import { textOf } from '../../src/core/messages.js';
import { tool } from '../../src/core/tool.js';
import { scriptedModel } from '../../src/testing/scripted-model.js';

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

/** A scripted reply that makes one call. */
export const call = (name, input = {}) => ({ calls: [{ name, input }] });

/** All the text of a request's messages. */
export const textIn = ({ messages }) => messages.map(({ content }) => textOf(content)).join('\n');

export const resultsIn = ({ messages }) =>
  messages
    .filter(({ role }) => role === 'tool')
    .map(({ callId, content, isError }) => ({ callId, text: textOf(content), isError }));

export const count = (text, marker) => text.split(marker).length - 1;

export const anyTool = (name, execute, options = {}) =>
  tool({ name, description: name, inputSchema: z.looseObject({}), execute, ...options });

export function deferred() {
  const handle = {};
  handle.promise = new Promise((resolve) => {
    handle.resolve = resolve;
  });
  return handle;
}

export const never = () => new Promise(() => undefined);

/** Whether a request is the one before it with messages added, and nothing else changed. */
export function extendsRequest(request, before) {
  const { system, tools, messages } = request;
  const start = [system, tools, messages.slice(0, before.messages.length)];
  return JSON.stringify(start) === JSON.stringify([before.system, before.tools, before.messages]);
}

/** An agent with a scripted model, which it has as `model`. */
export function agentWith(name, script, options = {}) {
  const model = scriptedModel(script);
  return Object.assign(Agent.create({ name, model, ...options }), { model });
}

/** A step that only ends when it is stopped. */
export const untilStopped = (_input, { signal }) =>
  new Promise((_resolve, reject) => onAbort(signal, () => reject(signal.reason)));

export const ofType = (events, wanted) => events.filter(({ type }) => type === wanted);
