import { request } from 'node:http';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { CLI, launch } from '../../test/support/command.js';
import { makeFolder } from '../../test/support/folders.js';
import { openProject } from '../../test/support/local-project.js';
import { INSPECTOR } from '../../test/support/mcp.js';
import { agentWith, anyTool, deferred, untilStopped } from '../../test/support/runs.js';
import { Workflow } from '../compose/workflow.js';
import { MCPServer } from './index.js';

async function serve(add, options) {
  const server = new MCPServer({ name: 'test', version: '1.0.0' });
  add(server);
  const running = await server.start({ transport: 'http', ...options });
  onTestFinished(() => running.close());
  return running.url;
}

async function clientOf(config) {
  const client = openProject(makeFolder(), { permissions: 'full', servers: { s: config } });
  return { ...client, description: await client.describe() };
}

const add = {
  name: 'add',
  description: 'Adds',
  inputSchema: z.object({ a: z.number(), b: z.number() }),
  execute: ({ a, b }) => a + b,
};

test('it serves a tool, an agent and a workflow, and a failure is a result', async () => {
  const steps = [{ id: 'x', execute: ({ n }) => ({ success: true, data: { twice: 2 * n } }) }];
  const url = await serve((server) =>
    server
      .addTool(add)
      .addTool(agentWith('poet', ['A poem']), { name: 'ask_poet' })
      .addTool(new Workflow({ name: 'double', inputSchema: z.object({ n: z.number() }), steps }))
      .addTool(anyTool('risky', () => 'Ran', { needsApproval: true }))
      .addTool(anyTool('broken', () => Promise.reject(new Error('No disk')))),
  );
  const { call } = await clientOf({ url });
  expect((await call('s--add', { a: 1, b: 2 })).text).toBe('3');
  expect((await call('s--ask_poet', { input: 'Write' })).text).toBe('A poem');
  expect((await call('s--double', { n: 4 })).text).toBe('{"n":4,"twice":8}');
  expect(await call('s--add', { a: 1 })).toMatchObject({
    isError: true,
    text: expect.stringMatching(/b: required/),
  });
  expect(await call('s--risky')).toMatchObject({
    isError: true,
    text: expect.stringMatching(/needs approval/),
  });
  expect(await call('s--broken')).toMatchObject({ isError: true, text: 'No disk' });
});

test("a client's stop reaches the tool", async () => {
  const [started, stopped] = [deferred(), deferred()];
  const slow = (input, context) => {
    started.resolve();
    return untilStopped(input, context).finally(stopped.resolve);
  };
  const { call } = await clientOf({ url: await serve((it) => it.addTool(anyTool('slow', slow))) });
  const stop = new AbortController();
  const result = call('s--slow', {}, stop);
  await started.promise;
  stop.abort();
  await stopped.promise;
  expect(await result).toMatchObject({ isError: true });
});

test('over HTTP it refuses web pages, rebound names and a wrong token', async () => {
  const statusOf = (url, headers) =>
    new Promise((resolve) =>
      request(url, { method: 'POST', headers }, (it) => resolve(it.resume().statusCode)).end('{}'),
    );
  const open = await serve((it) => it.addTool(add));
  expect(open).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
  expect(await statusOf(open, { origin: 'https://example.com' })).toBe(403);
  expect(await statusOf(open, { host: 'example.com' })).toBe(403);

  const url = await serve((it) => it.addTool(add), { token: 'right' });
  expect([await statusOf(url, {}), await statusOf(url, { authorization: 'Bearer wrong' })]).toEqual(
    [401, 401],
  );
  const { call } = await clientOf({ url, headers: { authorization: 'Bearer right' } });
  expect((await call('s--add', { a: 1, b: 1 })).text).toBe('2');
  await expect(serve(() => undefined, { host: '0.0.0.0' })).rejects.toThrow('Give a token');
});

test('two tools cannot share a name', () => {
  const server = new MCPServer({ name: 'test', version: '1' }).addTool(add);
  expect(() => server.addTool(add)).toThrow('Two tools are named add');
});

test.each(['stdio', 'http'])('the official inspector drives it over %s', async (transport) => {
  const source = `
    import { MCPServer } from 'tenon/mcp';
    import * as z from 'zod';
    const inputSchema = z.object({ a: z.number(), b: z.number() });
    const execute = ({ a, b }: { a: number; b: number }) => (console.log('adding'), a + b);
    await new MCPServer({ name: 't', version: '1' }).addTool({ name: 'add', description: '', inputSchema, execute }).start();`;
  const target =
    transport === 'http'
      ? [await serve((it) => it.addTool(add)), '--transport', 'http']
      : [process.execPath, CLI, 'mcp', 'run', join(makeFolder({ 'a.ts': source }), 'a.ts')];
  const inspect = async (...args) => {
    const command = [process.execPath, INSPECTOR, '--cli', ...target, '--method', ...args];
    const { code, stdout, stderr } = await launch(command, {
      cwd: dirname(INSPECTOR),
      env: process.env,
    }).done;
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  expect((await inspect('tools/list')).tools).toMatchObject([
    { name: 'add', inputSchema: { required: ['a', 'b'] } },
  ]);
  const result = await inspect('tools/call', '--tool-name', 'add', '--tool-arg', 'a=2', 'b=3');
  expect(result).toEqual({ content: [{ type: 'text', text: '5' }] });
});
