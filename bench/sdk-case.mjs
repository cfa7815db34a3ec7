// One measurement of sdk.mjs, in a process of its own. It prints the figure.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const [sdk, name, size = 0] = process.argv.slice(2);
const count = Number(size);
const began = performance.now();
const [library, z] = await Promise.all([
  sdk === 'tenon' ? import('tenon') : import('ai'),
  import('zod'),
]);
const imported = performance.now();

/** A language model of the AI SDK that makes `steps` calls, and then answers. */
function scripted(steps, call = (n) => ['look', { n }], beforeAnswer = () => {}) {
  const usage = { inputTokens: { total: 100 }, outputTokens: { total: 10 } };
  async function reply({ prompt }) {
    const n = prompt.filter(({ role }) => role === 'assistant').length;
    if (n >= steps) await beforeAnswer();
    const [toolName, input] = call(n);
    const part =
      n < steps
        ? { type: 'tool-call', toolCallId: `call_${n}`, toolName, input: JSON.stringify(input) }
        : { type: 'text', text: 'Done' };
    return { part, finishReason: { unified: n < steps ? 'tool-calls' : 'stop' } };
  }
  return {
    specificationVersion: 'v3',
    provider: 'bench',
    modelId: 'scripted',
    supportedUrls: {},
    async doGenerate(options) {
      const { part, finishReason } = await reply(options);
      return { content: [part], finishReason, usage, warnings: [] };
    },
    async doStream(options) {
      const { part, finishReason } = await reply(options);
      const delta = { type: 'text-delta', id: '1', delta: part.text };
      const text = [{ type: 'text-start', id: '1' }, delta, { type: 'text-end', id: '1' }];
      const parts = [...(part.text ? text : [part]), { type: 'finish', finishReason, usage }];
      return { stream: ReadableStream.from(parts) };
    },
  };
}

let looks = 0;
const look = {
  description: 'Looks a number up',
  inputSchema: z.object({ n: z.number() }),
  execute: ({ n }) => `${looks++} ${n} ${'x'.repeat(200)}`,
};

async function run(steps) {
  const model = scripted(steps);
  looks = 0;
  let answer;
  if (sdk === 'tenon') {
    const tools = [library.tool({ name: 'look', ...look })];
    answer = await library.Agent.create({ name: 'a', model, tools, maxSteps: steps + 1 }).process(
      'Go',
    );
  } else {
    const stopWhen = library.stepCountIs(steps + 1);
    const agent = new library.ToolLoopAgent({
      model,
      tools: { look: library.tool(look) },
      stopWhen,
    });
    answer = await (await agent[sdk === 'ai-stream' ? 'stream' : 'generate']({ prompt: 'Go' }))
      .text;
  }
  if (answer !== 'Done' || looks !== steps) throw new Error(`${sdk} did not finish the script.`);
}

/** No child answers until all have made their ten calls, so that all are in memory at once. */
async function peakOf(createChild, call) {
  let [waiting, release] = [0];
  const all = new Promise((resolve) => {
    release = resolve;
  });
  const child = createChild(scripted(10, call, () => (++waiting === count ? release() : all)));
  const branches = Object.fromEntries(Array.from({ length: count }, (_, n) => [n, child]));
  await library.parallel(branches).process('Go');
  return process.resourceUsage().maxRSS / 1024;
}

const cases = {
  import: () => imported - began,
  first: () => run(0).then(() => performance.now() - began),
  async steps() {
    await run(5);
    const start = performance.now();
    await run(count);
    return (performance.now() - start) / (count + 1);
  },
  children() {
    const tools = [library.tool({ name: 'look', ...look })];
    return peakOf((model) => library.Agent.create({ name: 'child', model, tools }));
  },
  async coders() {
    const { createCoder } = await import('tenon/coder');
    const cwd = mkdtempSync(join(tmpdir(), 'tenon-bench-'));
    Object.assign(process.env, { HOME: cwd, TENON_HOME: join(cwd, '.tenon') });
    for (let n = 0; n <= 10; n++) writeFileSync(join(cwd, `${n}.txt`), `line ${n}\n`.repeat(500));
    const project = library.openProject({ cwd, permissions: 'full' });
    const read = (n) => ['read_file', { path: `${n}.txt` }];
    return peakOf((model) => createCoder({ project, model }), read).finally(async () => {
      await project.close();
      rmSync(cwd, { recursive: true });
    });
  },
};
console.log(await cases[name]());
