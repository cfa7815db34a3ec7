import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { coding } from '../../../test/support/coding.js';
import { eventually } from '../../../test/support/command.js';
import { makeFolder } from '../../../test/support/folders.js';
import { fixtureServer } from '../../../test/support/mcp.js';
import { call, count, extendsRequest, resultsIn, textIn } from '../../../test/support/runs.js';

const expectToGrow = (requests) =>
  expect(requests.slice(1).map((it, n) => extendsRequest(it, requests[n]))).not.toContain(false);

test('a server that connects late is usable, and every request still extends the one before', async () => {
  const gate = join(makeFolder(), 'go');
  const servers = { s: fixtureServer({ waitsFor: gate }).config };
  const connect = async () => {
    writeFileSync(gate, '');
    await eventually(async () => expect((await it.project.toolsSince(-1)).tools).toHaveLength(1));
    return call('list_directory');
  };
  const use = call('call_tool', { name: 's--echo', arguments: { a: 1 } });
  const it = coding(
    { '/': [connect, use, 'One', use, 'Two'] },
    { policy: { servers, firstMs: 50 } },
  );
  await it.run();
  await it.run();

  const { requests } = it.model;
  expectToGrow(requests);
  expect(requests.map((request) => count(textIn(request), 'through call_tool'))).toEqual([
    0, 1, 1, 1, 1,
  ]);
  expect(
    resultsIn(requests[4])
      .slice(1)
      .map(({ text }) => JSON.parse(text).input),
  ).toEqual([{ a: 1 }, { a: 1 }]);
});

test("call_tool reaches only what a notice has described, and no tool of the agent's own", async () => {
  const servers = { s: fixtureServer().config };
  const script = [
    call('call_tool', { name: 's--echo' }),
    call('call_tool', { name: 'run_command' }),
    'Done',
  ];
  const { run, model } = coding({ '/': script }, { policy: { servers } });
  await run();
  expect(model.requests[0].tools.at(-1).name).toBe('s--echo');
  expect(resultsIn(model.requests[2]).map(({ isError }) => isError)).toEqual([true, true]);
});

test('more tools than a provider takes are described in notices', async () => {
  const tools = Array.from({ length: 130 }, (_, n) => `t${100 + n}`);
  const script = [call('call_tool', { name: 's--t229' }), 'Done'];
  const { run, model } = coding(
    { '/': script },
    { policy: { servers: { s: fixtureServer({ tools }).config } } },
  );
  await run();
  expect(model.requests[0].tools.length).toBeLessThanOrEqual(128);
  expect(resultsIn(model.requests[1])[0].text).toContain('t229');
});

test('a guard sees the tool that call_tool stands for, and so does the log', async () => {
  const tools = Array.from({ length: 101 }, (_, n) => `t${100 + n}`);
  const script = [call('call_tool', { name: 'db--t200', arguments: { table: 'users' } }), 'Done'];
  const beforeToolCall = ({ name }) => (name.startsWith('db--') ? { deny: 'No.' } : undefined);
  const { run, model } = coding(
    { '/': script },
    {
      policy: { servers: { db: fixtureServer({ tools }).config } },
      processors: [{ name: 'guard', beforeToolCall }],
    },
  );
  const events = await run();
  expect(resultsIn(model.requests[1])).toMatchObject([{ text: 'Denied: No.', isError: true }]);
  expect(events.find(({ type }) => type === 'tool.started')).toMatchObject({
    name: 'db--t200',
    input: { table: 'users' },
  });
});
