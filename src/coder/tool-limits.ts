// Restrictions on which tools an agent may use. Sub-agents inherit them.
import type { ToolLimit } from '../core/definitions.js';
import { inherited } from '../core/inherited.js';
import type { Processor } from '../core/processor.js';
import type { ProjectToolSpec } from '../core/project.js';
import type { Run } from '../core/run.js';
import { fitsPattern } from '../core/wildcard.js';

const LIMITS = inherited<readonly ToolLimit[]>('tool-limits');

/** Restricts the tools of this agent and all its sub-agents. A restriction cannot be lifted. */
export function limitTools(run: Run, limit: ToolLimit): void {
  LIMITS.set(run, [...(LIMITS.get(run) ?? []), limit]);
}

export type ToolIdentity = Pick<ProjectToolSpec, 'name' | 'fullName'>;

export function isNamedBy({ name, fullName = name }: ToolIdentity, pattern: string): boolean {
  // An agent that may start commands must be able to end them.
  const names = name === 'job' ? [name, 'run_command'] : [name, fullName];
  return names.some((it) => fitsPattern(pattern, it));
}

/** Whether the user asked for this tool by its name, such as in an agent file's `tools`. */
export function isRequested(run: Run, name: string): boolean {
  return LIMITS.get(run)?.some(({ only }) => only?.includes(name)) ?? false;
}

export function mayUse(run: Run, tool: ToolIdentity): boolean {
  const fits = (pattern: string) => isNamedBy(tool, pattern);
  // A patch can do all that both other editing tools can, so ruling out either rules it out.
  const alike = tool.name === 'apply_patch' ? ['edit_file', 'write_file'] : [];
  const rulesOut = (pattern: string) =>
    fits(pattern) || alike.some((it) => fitsPattern(pattern, it));
  const allows = ({ only = ['*'], except = [] }: ToolLimit) =>
    only.some(fits) && !except.some(rulesOut);
  return LIMITS.get(run)?.every(allows) ?? true;
}

/** Whether the limits could allow any MCP tool. */
export function mayUseServers(run: Run): boolean {
  const allows = ({ only = ['*'] }: ToolLimit) => only.some((it) => /--|\*/.test(it));
  return LIMITS.get(run)?.every(allows) ?? true;
}

/** Removes the tools that `limitTools` has excluded. */
export function toolLimits(): Processor {
  return {
    name: 'tool-limits',
    start: ({ tools }, run) => ({ tools: tools.filter((tool) => mayUse(run, tool)) }),
  };
}
