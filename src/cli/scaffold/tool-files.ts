// The templates of `tenon createtool`.
import type { Files } from './package-files.js';

export interface ToolAnswers {
  title: string;
  description: string;
}

/** Not named `*.test.ts`, so that the enclosing project's test runner ignores it. */
export const TOOL_TEST = 'test/server.ts';

const INDEX = `import { server } from './server.js';

await server.start();
`;

const source = ({
  title,
  description,
}: ToolAnswers): string => `import { MCPServer } from 'tenon/mcp';
import * as z from 'zod';

export const server = new MCPServer({
  name: ${JSON.stringify(title)},
  description: ${JSON.stringify(description)},
  version: '0.1.0',
});

server.addTool({
  name: 'count_words',
  description: 'Counts the words of a text',
  inputSchema: z.object({ text: z.string() }),
  readOnly: true,
  execute: ({ text }) => ({ words: text.match(/\\S+/g)?.length ?? 0 }),
});
`;

const TEST = `import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { Agent, openProject } from 'tenon';
import { projectTools } from 'tenon/coder';
import { scriptedModel } from 'tenon/testing';
import { server } from '../src/server.js';

test('an agent can count words with it', async (t) => {
  const cwd = mkdtempSync(join(tmpdir(), 'tool-'));
  process.env.TENON_HOME = join(cwd, 'home');
  const { url, close } = await server.start({ transport: 'http' });
  const project = openProject({ cwd, mcpServers: { it: { url } }, allow: ['it--*'] });
  t.after(() => project.close().then(close).then(() => rmSync(cwd, { recursive: true })));
  const model = scriptedModel([
    { calls: [{ name: 'it--count_words', input: { text: 'one two three' } }] },
    'Three.',
  ]);

  await Agent.create({ name: 'tester', model, processors: [projectTools(project)] }).process('Go');

  const result = model.requests[1]?.messages.at(-1);
  assert.deepEqual(result?.content, [{ type: 'text', text: '{"words":3}' }]);
});
`;

export function toolFiles(answers: ToolAnswers): Files {
  return { 'src/index.ts': INDEX, 'src/server.ts': source(answers), [TOOL_TEST]: TEST };
}
