import type { ToolSpec } from '../../core/model.js';
import type { Processor, RunSetup } from '../../core/processor.js';
import type { Project, ProjectToolSpec } from '../../core/project.js';
import { perRun, type Run } from '../../core/run.js';
import { listedSpecs } from '../../core/tool-set.js';
import { CALL_TOOL, callTool, lateToolsIn } from '../call-tool.js';
import { describeProjectOnce } from '../project-description.js';
import { mayUseServers } from '../tool-limits.js';
import { arrangeTools, asTool, isOffered } from './tools.js';

const PIN = 'tool:';
/** OpenAI accepts at most 128 tools in a request. */
const MAX_LISTED = 100;
const MAX_DESCRIBED = 100_000;

interface State {
  version?: number;
  /** The MCP tools that are in the request's tool list. */
  listed: readonly ToolSpec[];
}

/**
 * Handles MCP tools that appear or change during a context. Changing the request's tool list would
 * invalidate the prompt cache, so such a tool is described in a notice and called through
 * `call_tool`, which is listed from the start.
 */
export function lateTools(project: Project): Processor {
  const stateOf = perRun((): State => ({ listed: [] }));

  async function announce(all: readonly ProjectToolSpec[], run: Run): Promise<void> {
    const current = all.filter((spec) => spec.server && isOffered(run, spec));
    const listed = new Set(stateOf(run).listed.map(asText));
    const late = current.filter((it) => !listed.has(asText(it)));
    let room = MAX_DESCRIBED;
    const fitting = late.filter((it) => {
      room -= asText(it).length;
      return room >= 0;
    });
    const leftOut = late.length - fitting.length;
    if (leftOut > 0) run.warn(`The MCP servers have too many tools: ${leftOut} are left out.`);
    const described = lateToolsIn(run);
    described.clear();
    for (const spec of fitting) described.set(spec.name, asTool(project, spec));
    for (const key of [...run.conversation.pins.keys()].filter((it) => it.startsWith(PIN))) {
      const name = key.slice(PIN.length);
      if (described.has(name)) continue;
      const isListed = current.some((it) => it.name === name);
      await run.unpin(key, `The tool ${name} is ${isListed ? 'among your own now' : 'gone'}.`);
    }
    for (const [name, spec] of described) {
      const brief = `${CALL_TOOL} can call the tool ${name}.`;
      await run.pin(PIN + name, `A tool to call through ${CALL_TOOL}: ${asText(spec)}`, { brief });
    }
  }

  return {
    name: 'late-tools',
    async start({ system, tools, model }, run) {
      const description = await describeProjectOnce(project, run);
      if (description.toolsVersion === undefined || !mayUseServers(run)) return undefined;
      const own = [...tools.filter((tool) => !('server' in tool)), callTool()];
      const fresh = tools.filter((tool) => 'server' in tool).slice(0, MAX_LISTED);
      const setup = { system, tools: arrangeTools(own, model, run) };
      const listed = listedInContext(setup, description.tools, run) ?? fresh;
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
  const own = listedSpecs(tools);
  if (context?.system !== system || !own.every(isSame)) return undefined;
  const rest = context.tools.slice(own.length);
  const isKept = ({ name }: ToolSpec) =>
    name.includes('--') && isOffered(run, current.find((it) => it.name === name) ?? { name });
  return rest.every(isKept) ? rest : undefined;
}

function asText(spec: ToolSpec | undefined): string {
  const { name, description, inputSchema } = spec ?? {};
  return JSON.stringify({ name, description, inputSchema });
}
