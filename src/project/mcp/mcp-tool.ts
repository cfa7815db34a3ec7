import * as z from 'zod';
import type { JsonObject } from '../../core/json.js';
import type { ProjectToolSpec } from '../../core/project.js';
import type { RemoteTool } from '../../mcp/servers.js';
import { type ProjectTool, projectTool } from '../project-tool.js';
import { toToolResult } from './mcp-result.js';

/** The server checks the arguments, against the schema that it wrote. */
const anyArguments = z.custom<JsonObject>();

/**
 * Never `readOnly`: that would let a call run twice after a crash, only because its server says it
 * is safe.
 */
export function mcpToolSpec(remote: RemoteTool): ProjectToolSpec {
  const { name, description, inputSchema, server, fullName } = remote;
  return { name, description, inputSchema, readOnly: false, server, fullName };
}

export function mcpTool(remote: RemoteTool, spillFile: () => string): ProjectTool {
  const { name, description, server, fullName, claimsReadOnly } = remote;
  return projectTool({
    name,
    description,
    inputSchema: anyArguments,
    readOnly: false,
    access: (input) => [{ kind: 'mcp', name, fullName, server, claimsReadOnly, input }],
    execute: async (input, { signal }) => toToolResult(await remote.call(input, signal), spillFile),
  });
}
