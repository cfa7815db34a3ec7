// The templates of `tenon createagent`.
import { stringify } from 'yaml';
import type { Files } from './package-files.js';

export interface AgentAnswers {
  id: string;
  title: string;
  description: string;
  languages: string[];
}

/** Not named `*.test.ts`, so that the enclosing project's test runner ignores it. */
export const AGENT_TEST = 'test/agent.ts';

const SOURCE = `import { defineAgent } from 'tenon';
import { createCoder } from 'tenon/coder';

export default defineAgent({
  async onMessage(message, host) {
    const files = await host.fs.list('.', { recursive: true });
    await host.chat.send(\`Files in the project: \${files.length}\`);

    // For one question to the model and no tools, use host.llm.generate.
    const coder = createCoder({ project: host.project });
    // With the thread's id, it remembers the earlier messages.
    return coder.process(message.content, { threadId: message.threadId });
  },
});
`;

const TEST = `import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { openProject, withHost } from 'tenon';
import { scriptedModel } from 'tenon/testing';
import agent from '../src/index.js';

test('it reads the project, and answers', async (t) => {
  const cwd = mkdtempSync(join(tmpdir(), 'agent-'));
  writeFileSync(join(cwd, 'notes.txt'), 'Ship on Friday');
  const project = openProject({ cwd, permissions: 'read-only' });
  t.after(() => project.close().then(() => rmSync(cwd, { recursive: true })));
  const model = scriptedModel([
    { calls: [{ name: 'read_file', input: { path: 'notes.txt' } }] },
    'On Friday.',
  ]);

  const answer = await withHost(agent, { project, model }).process('When do we ship?');

  assert.equal(answer, 'On Friday.');
  assert.match(JSON.stringify(model.requests[1]?.messages), /Ship on Friday/);
});
`;

export function agentFiles({ id, title, description, languages }: AgentAnswers): Files {
  const routing = {
    worksonblankcode: true,
    worksonexistingcode: true,
    supportedlanguages: languages,
    supportedframeworks: [],
    supportRemix: true,
  };
  const manifest = {
    title,
    unique_id: id,
    version: '0.1.0',
    description,
    initial_message: 'What would you like me to do?',
    metadata: { agent_routing: routing, defaultagentllm: { strict: false, modelorder: [] } },
    actions: [{ name: 'Overview', actionPrompt: 'Give me an overview of this project.' }],
  };
  return { 'agent.yaml': stringify(manifest), 'src/index.ts': SOURCE, [AGENT_TEST]: TEST };
}
