import * as z from 'zod';
import type { JsonObject } from '../../core/json.js';
import type { ToolSpec } from '../../core/model.js';
import type { Processor, RunSetup } from '../../core/processor.js';
import type { Project, ProjectToolSpec } from '../../core/project.js';
import { perRun, type Run } from '../../core/run.js';
import { parseArguments, toJsonSchema } from '../../core/schema.js';
import type { Tool } from '../../core/tool.js';
import { describeProjectOnce } from '../project-description.js';
import { mayUseServers } from '../tool-limits.js';
import { asTool, isOffered } from './tools.js';

const CALL_TOOL = 'call_tool';
const PIN = 'tool:';
/** OpenAI accepts at most 128 tools in a request. */
const MAX_LISTED = 100;
const MAX_DESCRIBED = 100_000;

const inputSchema = z.object({ name: z.string(), arguments: z.looseObject({}).optional() });

interface State {
  version?: number;
  /** The MCP tools that are in the request's tool list. */
  listed: readonly ToolSpec[];
  /** The MCP tools that the model knows only from a notice, by name. */
  late: Map<string, ProjectToolSpec>;
}

/**
 * Handles MCP tools that appear or change during a context. Changing the request's tool list would
 * invalidate the prompt cache, so such a tool is described in a notice and called through
 * `call_tool`, which is listed from the start.
 */
export function lateTools(project: Project): Processor {
  const stateOf = perRun((): State => ({ listed: [], late: new Map() }));

  async function announce(all: readonly ProjectToolSpec[], run: Run): Promise<void> {
    const state = stateOf(run);
    const current = all.filter((spec) => spec.server && isOffered(run, spec));
    const listed = new Set(state.listed.map(asText));
    const late = current.filter((it) => !listed.has(asText(it)));
    let room = MAX_DESCRIBED;
    const fitting = late.filter((it) => {
      room -= asText(it).length;
      return room >= 0;
    });
    const leftOut = late.length - fitting.length;
    if (leftOut > 0) run.warn(`The MCP servers have too many tools: ${leftOut} are left out.`);
    state.late = new Map(fitting.map((it) => [it.name, it]));
    for (const key of [...run.conversation.pins.keys()].filter((it) => it.startsWith(PIN))) {
      const name = key.slice(PIN.length);
      if (state.late.has(name)) continue;
      const isListed = current.some((it) => it.name === name);
      await run.unpin(key, `The tool ${name} is ${isListed ? 'among your own now' : 'gone'}.`);
    }
    for (const [name, spec] of state.late) {
      const brief = `${CALL_TOOL} can call the tool ${name}.`;
      await run.pin(PIN + name, `A tool to call through ${CALL_TOOL}: ${asText(spec)}`, { brief });
    }
  }

  const callTool: Tool = {
    name: CALL_TOOL,
    description: 'Call a tool that a notice has described, and that is not among your own.',
    inputSchema: toJsonSchema(inputSchema),
    readOnly: false,
    canRejoin: project.canRejoin,
    async forward(input, run) {
      const call = await parseArguments(CALL_TOOL, inputSchema, input);
      const spec = stateOf(run).late.get(call.name);
      if (!spec) throw new Error('No notice has described that tool. Call your own directly.');
      return { tool: asTool(project, spec), input: (call.arguments ?? {}) as JsonObject };
    },
    call: () => Promise.reject(new Error(`${CALL_TOOL} works only inside an agent's loop.`)),
  };

  return {
    name: 'late-tools',
    async start({ system, tools }, run) {
      const description = await describeProjectOnce(project, run);
      if (description.toolsVersion === undefined || !mayUseServers(run)) return undefined;
      const own = [...tools.filter((tool) => !('server' in tool)), callTool];
      const fresh = tools.filter((tool) => 'server' in tool).slice(0, MAX_LISTED);
      const listed = listedInContext({ system, tools: own }, description.tools, run) ?? fresh;
      Object.assign(stateOf(run), { version: description.toolsVersion, listed });
      await announce(description.tools, run);
      const remote = listed.map((spec) => asTool(project, { ...spec, readOnly: false }));
      return { tools: [...own, ...remote] };
    },
    async beforeInference(_inference, run) {
      const state = stateOf(run);
      const changes = state.version !== undefined && (await project.toolsSince?.(state.version));
      if (!changes) return;
      state.version = changes.version;
      for (const warning of changes.warnings) run.warn(warning);
      await announce(changes.tools, run);
    },
  };
}

/**
 * Returns the MCP tools that the current context lists, so that the context can continue. Returns
 * undefined if the system prompt or the other tools have changed, or a listed tool is no longer
 * allowed.
 */
function listedInContext(
  { system, tools }: RunSetup,
  current: ProjectToolSpec[],
  run: Run,
): ToolSpec[] | undefined {
  const { context } = run.conversation;
  const isSame = (tool: ToolSpec, n: number) => asText(tool) === asText(context?.tools[n]);
  if (context?.system !== system || !tools.every(isSame)) return undefined;
  const rest = context.tools.slice(tools.length);
  const isKept = ({ name }: ToolSpec) =>
    name.includes('--') && isOffered(run, current.find((it) => it.name === name) ?? { name });
  return rest.every(isKept) ? rest : undefined;
}

function asText(spec: ToolSpec | undefined): string {
  const { name, description, inputSchema } = spec ?? {};
  return JSON.stringify({ name, description, inputSchema });
}
