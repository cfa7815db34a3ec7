import type * as z from 'zod';
import type { CallHooks, ProjectCall } from '../core/project.js';
import type { ToolResult } from '../core/tool-result.js';

/** Something a call would do. Paths are as the model wrote them. */
export type Access =
  | { kind: 'read'; path: string }
  /** `detail` tells what would change, if someone has to approve it. */
  | { kind: 'write'; path: string; detail?(): Promise<string> }
  | { kind: 'command'; command: string; cwd: string; unsandboxed: boolean };

type CallContext = CallHooks & Pick<ProjectCall, 'runId' | 'agent' | 'isCheck'>;

/** A tool of the local project. It runs only after the gate has passed every access it names. */
export interface ProjectTool<In = unknown> {
  name: string;
  description: string;
  inputSchema: z.ZodType<In>;
  /** It changes nothing, so it may run beside others and again after a crash. */
  readOnly: boolean;
  access(input: In): Access[];
  /** The message of an exception goes to the model, so it should say what to do next. */
  execute(input: In, context: CallContext): Promise<ToolResult>;
}

/** Infers a tool's input from its schema. */
export function projectTool<In>(tool: ProjectTool<In>): ProjectTool {
  return tool;
}
