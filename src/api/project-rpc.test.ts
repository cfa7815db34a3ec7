import { PassThrough } from 'node:stream';
import { expect, test, vi } from 'vitest';
import { RpcClient } from '../rpc/client.js';
import { RpcServer } from '../rpc/server.js';
import { streamChannel } from '../rpc/stream-channel.js';
import { PROJECT_METHODS } from './project-methods.js';
import { PROJECT_RPC, projectHandlers, projectProxy } from './project-rpc.js';

const CALL = { id: 'c', threadId: 't', runId: 'r', name: 'tool', input: {}, readOnly: false };
const { signal } = new AbortController();

/** A proxy for `project`, across a pipe. */
function proxyOf(project) {
  const [up, down] = [new PassThrough(), new PassThrough()];
  new RpcServer(
    streamChannel(down, up),
    PROJECT_RPC,
    projectHandlers(() => project),
  );
  const client = new RpcClient(streamChannel(up, down), PROJECT_RPC);
  return projectProxy(
    (name, args, { signal, onOutput, approve }) =>
      client.call(name, args, { signal, on: { output: onOutput, approve } }),
    signal,
  );
}

test.each(Object.keys(PROJECT_RPC))(
  'the result of %s without a project fits its schema',
  (name) => {
    const { result, withoutProject } = PROJECT_METHODS[name];
    expect(result.parse(withoutProject)).toEqual(withoutProject);
  },
);

test('an argument that is left out arrives as undefined', async () => {
  const notices = vi.fn(async () => []);
  const proxy = proxyOf({ notices });
  await proxy.notices('all');
  await proxy.notices('all', undefined);
  expect(notices.mock.calls.map(([, agent]) => agent)).toEqual([undefined, undefined]);
});

test("a method's signal and hooks reach the project", async () => {
  const stop = new AbortController();
  const [output, onAborted] = [[], vi.fn()];
  const proxy = proxyOf({
    whenJobEnds: (_agent, own) => new Promise(() => own.addEventListener('abort', onAborted)),
    async call(_call, { onOutput, approve }) {
      onOutput((await approve({ action: 'Run', subject: 'ls', reason: 'Asked' })).decision);
      return { content: [] };
    },
  });
  const waiting = proxy.whenJobEnds('root', stop.signal);
  const approve = async () => ({ decision: 'allow' });
  await proxy.call(CALL, { signal, onOutput: (text) => output.push(text), approve });
  stop.abort();
  await expect(waiting).rejects.toThrow();
  await vi.waitFor(() => expect([output, onAborted.mock.calls.length]).toEqual([['allow'], 1]));
});

test("a tool's display arrives whole, with the fields of its own that a result has", async () => {
  const tool = {
    name: 'a',
    description: '',
    inputSchema: {},
    readOnly: true,
    display: { kind: 'read', title: 'Look', subject: ['path'] },
  };
  const proxy = proxyOf({
    toolsSince: async () => ({ version: 1, tools: [tool], warnings: [] }),
    call: async () => ({ content: [], display: { later: [1] } }),
  });
  expect((await proxy.toolsSince(0)).tools).toEqual([tool]);
  expect((await proxy.call(CALL, { signal })).display).toEqual({ later: [1] });
});

test('a display that no interface could draw is refused', async () => {
  const proxy = proxyOf({ call: async () => ({ content: [], display: { diff: 5 } }) });
  await expect(proxy.call(CALL, { signal })).rejects.toThrow('The result of call is not valid.');
});

test('definitions that hold code are refused', async () => {
  const { withoutProject } = PROJECT_METHODS.definitions;
  const proxy = proxyOf({ definitions: async () => ({ ...withoutProject, codeAgents: [{}] }) });
  await expect(proxy.definitions()).rejects.toThrow('The result of definitions is not valid.');
});

test('undo is refused without a call', async () => {
  const undo = vi.fn();
  await expect(proxyOf({ undo }).undo({ direction: 'undo' })).rejects.toThrow('own machine');
  expect(undo).not.toHaveBeenCalled();
});
