// `call_tool` reaches the tools that a request does not list: rare ones, and MCP tools that came late.
import * as z from 'zod';
import type { JsonObject } from '../core/json.js';
import { perRun } from '../core/run.js';
import { parseArguments, toJsonSchema } from '../core/schema.js';
import type { Tool } from '../core/tool.js';
import { textResult } from '../core/tool-result.js';

export const CALL_TOOL = 'call_tool';

/** Few tasks need these, so every request pays only for their signatures. */
const RARE = [
  'create_directory',
  'diff_files',
  'git_diff',
  'execute_code',
  'set_work_context',
  'get_work_context',
  'action_block',
];

/** For fewer, `call_tool` would cost about as many tokens as it saves. */
const MIN_RARE = 4;

const inputSchema = z.object({
  name: z.string(),
  arguments: z.looseObject({}).optional(),
  describe: z.boolean().optional(),
});

/** The MCP tools that the model knows only from a notice, by name. */
export const lateToolsIn = perRun(() => new Map<string, Tool>());

/** Takes the rare tools off the list, and names them in `call_tool`'s description instead. */
export function withRareToolsOnDemand(
  tools: readonly Tool[],
  isNamed: (name: string) => boolean,
): readonly Tool[] {
  const rare = tools.filter(({ name }) => RARE.includes(name) && !isNamed(name));
  if (rare.length < MIN_RARE) return tools;
  const own = tools.filter((it) => it.name !== CALL_TOOL && !('server' in it));
  return [
    ...own.map((it) => (rare.includes(it) ? { ...it, isUnlisted: true } : it)),
    callTool(rare),
    ...tools.filter((it) => 'server' in it),
  ];
}

export function callTool(rare: readonly Tool[] = []): Tool {
  const signatures = rare.map(signatureOf).join(', ');
  return {
    name: CALL_TOOL,
    description: `Call a tool that a notice has described${signatures && `, or one of: ${signatures}`}.`,
    inputSchema: toJsonSchema(inputSchema),
    readOnly: false,
    async forward(input, run) {
      const call = await parseArguments(CALL_TOOL, inputSchema, input);
      const tool = rare.find(({ name }) => name === call.name) ?? lateToolsIn(run).get(call.name);
      if (!tool) throw new Error('No notice has described that tool. Call your own directly.');
      if (call.describe) return { tool: describing(tool), input };
      return { tool, input: (call.arguments ?? {}) as JsonObject };
    },
    call: () => Promise.reject(new Error(`${CALL_TOOL} works only inside an agent's loop.`)),
  };
}

/** `call_tool` as it answers `describe`. */
function describing({ name, description, inputSchema }: Tool): Tool {
  return {
    name: CALL_TOOL,
    description: '',
    inputSchema: {},
    readOnly: true,
    display: { kind: 'think', title: 'Look up', subject: ['name'], isQuiet: true },
    call: async () => textResult(JSON.stringify({ name, description, inputSchema })),
  };
}

/** For example, `git_diff(paths?, staged?)`. */
function signatureOf({ name, inputSchema: { properties, required } }: Tool): string {
  const isRequired = (field: string) => Array.isArray(required) && required.includes(field);
  const fields = Object.keys(Object(properties)).map((it) => (isRequired(it) ? it : `${it}?`));
  return `${name}(${fields.join(', ')})`;
}
