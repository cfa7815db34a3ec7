import type { ToolLimit } from '../core/definitions.js';
import { inherited } from '../core/inherited.js';
import type { Processor } from '../core/processor.js';
import type { ProjectToolSpec } from '../core/project.js';
import type { Run } from '../core/run.js';
import { fitsPattern } from '../core/wildcard.js';

const LIMITS = inherited<readonly ToolLimit[]>('tool-limits');

/** Narrows the tools of this agent and of all its children. There is no way back. */
export function limitTools(run: Run, limit: ToolLimit): void {
  LIMITS.set(run, [...(LIMITS.get(run) ?? []), limit]);
}

export type Named = Pick<ProjectToolSpec, 'name' | 'fullName'>;

export function isNamedBy({ name, fullName = name }: Named, pattern: string): boolean {
  return fitsPattern(pattern, name) || fitsPattern(pattern, fullName);
}

export function mayUse(run: Run, tool: Named): boolean {
  const fits = (pattern: string) => isNamedBy(tool, pattern);
  const allows = ({ only = ['*'], except = [] }: ToolLimit) =>
    only.some(fits) && !except.some(fits);
  return LIMITS.get(run)?.every(allows) ?? true;
}

/** Whether the limits leave room for any tool of an MCP server. */
export function mayUseServers(run: Run): boolean {
  const allows = ({ only = ['*'] }: ToolLimit) => only.some((it) => /--|\*/.test(it));
  return LIMITS.get(run)?.every(allows) ?? true;
}

/** Takes away the tools that `limitTools` has ruled out. */
export function toolLimits(): Processor {
  return {
    name: 'tool-limits',
    start: ({ tools }, run) => ({ tools: tools.filter((tool) => mayUse(run, tool)) }),
  };
}
