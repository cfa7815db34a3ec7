// Lists and calls Tenon's tools in MCP's wire format, for `MCPServer`.

import {
  type CallToolRequest,
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  type Tool as WireTool,
} from '@modelcontextprotocol/server';
import { preview } from '../core/clip.js';
import { messageOf } from '../core/errors.js';
import type { JsonObject } from '../core/json.js';
import { Processable, type RunOptions } from '../core/processable.js';
import type { Run } from '../core/run.js';
import type { Tool } from '../core/tool.js';
import { errorResult, type ToolResult } from '../core/tool-result.js';

const CALL_ID = 'call';

export function describeServed({ name, description, inputSchema, readOnly }: Tool): WireTool {
  const schema = inputSchema as WireTool['inputSchema'];
  return { name, description, inputSchema: schema, annotations: { readOnlyHint: readOnly } };
}

/** Runs each call as a separate run. A failure is returned as a result, for the client's model. */
export async function callServed(
  tools: readonly Tool[],
  { name, arguments: input = {} }: CallToolRequest['params'],
  options: RunOptions,
): Promise<CallToolResult> {
  const tool = tools.find((each) => each.name === name);
  if (!tool) {
    const problem = `There is no tool named "${preview(name, 80)}".`;
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, problem);
  }
  const { content, isError } = await new ToolCallRun(tool)
    .process(input as JsonObject, options)
    .catch((error) => errorResult(messageOf(error)));
  const parts = content.map((part) =>
    part.type === 'text' ? part : { type: part.type, data: part.data, mimeType: part.mediaType },
  );
  return { content: parts, ...(isError && { isError }) };
}

class ToolCallRun extends Processable<JsonObject, ToolResult> {
  constructor(private readonly tool: Tool) {
    super(tool.name);
  }

  execute(input: JsonObject, run: Run): Promise<ToolResult> {
    return this.tool.call(input, {
      run,
      callId: CALL_ID,
      signal: run.signal,
      onOutput: () => undefined,
      approve: (request) => run.approve(CALL_ID, request),
    });
  }
}
