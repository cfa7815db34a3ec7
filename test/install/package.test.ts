// Programs that import the packed package. It needs a package registry.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLONE, launch, newUserWithModel } from '../support/command.js';
import { makeFolder } from '../support/folders.js';
import { call } from '../support/runs.js';
import { pack, run } from './npm.js';

test('a strict TypeScript program gets exact types from every export, and runs', async () => {
  const compilerOptions = { strict: true, module: 'nodenext', target: 'es2023', types: [] };
  const app = makeFolder({
    'package.json': '{ "type": "module" }',
    'tsconfig.json': JSON.stringify({ compilerOptions, files: ['app.ts'] }),
    'app.ts': `
      import { Agent, openProject, RunError, TenonError, tool } from 'tenon';
      import { createCoder } from 'tenon/coder';
      import { MCPServer } from 'tenon/mcp';
      import { openSqliteStore } from 'tenon/store';
      import { scriptedModel } from 'tenon/testing';
      import * as z from 'zod';

      const stock = tool({
        name: 'stock',
        description: 'Units in stock',
        inputSchema: z.object({ sku: z.string() }),
        execute: ({ sku }) => {
          // @ts-expect-error
          const _wrong: number = sku;
          return sku.length;
        },
      });
      const model = scriptedModel([{ calls: [{ name: 'stock', input: { sku: 'A' } }] }, '{"units":1}']);
      const outputSchema = z.object({ units: z.number() });
      const store = await openSqliteStore('threads.db');
      const buyer = Agent.create({ name: 'buyer', model, tools: { stock }, outputSchema, store });
      const order = await buyer.process('Order', { threadId: 't' });
      // @ts-expect-error
      order.price;

      new MCPServer({ name: 'shop', version: '1' }).addTool(stock).addTool(buyer);

      const project = openProject();
      const answer: string = await createCoder({ project, model: scriptedModel(['Hi']) }).process('Go');
      const error = await Agent.create({ name: 'a', model: 'openai/gpt-5.5' }).process('Go').catch((it) => it);
      const busy = await store.acquire('t').then(() => buyer.process('Go', { threadId: 't' })).catch((it) => it);
      console.log(order.units + 1, answer, error instanceof RunError && error.code, busy instanceof TenonError);
      await Promise.all([project.close(), store.close()]);
    `,
  });
  await run(app, 'npm', 'install', await pack());
  await run(app, join(CLONE, 'node_modules/.bin/tsc'));
  const { done } = launch([process.execPath, 'app.js'], { cwd: app, env: { HOME: makeFolder() } });
  expect(await done).toEqual({ code: 0, stdout: '2 Hi usage true\n', stderr: '' });
});

/** Calls each tool of the examples once, and then gives an answer that suits them all. */
function obliging({ body, toolResults }) {
  const inputs = {
    stock_level: { sku: 'A-17' },
    ask_finance: { input: '17 units at $12?' },
    place_order: { sku: 'A-17', units: 17 },
  };
  const next = (body.tools ?? []).filter(({ name }) => name in inputs)[toolResults.length];
  return next ? call(next.name, inputs[next.name]) : { text: '{"sku": "A-17", "units": 17}' };
}

const EXPECTED = {
  '1-first-agent.ts': /tokens\n$/,
  '2-structured-output.ts': /^17 of A-17\n$/,
  '3-tools.ts': /result stock_level: 3\n.*result ask_finance: \{/s,
  '4-composition.ts': /^\$204\. \{/,
  '5-approval.ts': /^Approving: .*17\}\n\{/,
  '6-own-loop.ts': /^\{/,
  '7-workflow.ts': /^\{/,
  '8-orchestrator.ts': /^(\w+ is in, \d still running\n){3}\{/,
};

test("the examples and the docs' snippets type-check and run against the package", async () => {
  const inFolder = (folder, ending) =>
    readdirSync(join(CLONE, folder))
      .filter((name) => name.endsWith(ending))
      .map((name) => [name, readFileSync(join(CLONE, folder, name), 'utf8')]);
  const pages = [...inFolder('.', '.md'), ...inFolder('docs', '.md')].map(([, text]) => text);
  const blocks = [...pages.join('').matchAll(/^```ts\n(.*?)^```/gms)];
  const examples = Object.fromEntries(inFolder('examples', '.ts'));
  const snippets = Object.fromEntries(blocks.map(([, code], n) => [`snippet-${n}.ts`, code]));
  const typeRoots = [join(CLONE, 'node_modules/@types')];
  const compilerOptions = { strict: true, module: 'nodenext', types: ['node'], typeRoots };
  const app = makeFolder({
    'package.json': '{ "type": "module" }',
    'tsconfig.json': JSON.stringify({ compilerOptions }),
    ...examples,
    ...snippets,
  });
  await run(app, 'npm', 'install', await pack());
  await run(app, join(CLONE, 'node_modules/.bin/tsc'));

  const { env } = await newUserWithModel(obliging);
  const start = (name) => launch([process.execPath, name.replace('.ts', '.js')], { cwd: app, env });
  expect(blocks.length).toBeGreaterThan(5);
  for (const name of Object.keys(snippets)) {
    expect({ name, ...(await start(name).done) }).toMatchObject({ name, code: 0, stderr: '' });
  }
  expect(Object.keys(examples)).toEqual(Object.keys(EXPECTED));
  for (const [name, expected] of Object.entries(EXPECTED)) {
    const { code, stdout, stderr } = await start(name).done;
    expect([name, code, stdout + stderr]).toEqual([name, 0, expect.stringMatching(expected)]);
  }
});
