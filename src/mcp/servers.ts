import type { CallToolResult } from '@modelcontextprotocol/client';
import { clipMiddle, preview } from '../core/clip.js';
import { messageOf } from '../core/errors.js';
import type { JsonObject } from '../core/json.js';
import type { ToolSpec } from '../core/model.js';
import type { ServerState } from '../core/project-controls.js';
import { adaptSchema } from './adapt-schema.js';
import { RemoteServer } from './remote-server.js';
import type { McpClientOptions, McpServerConfig } from './server-config.js';
import { toolName } from './tool-name.js';

const MAX_DESCRIPTION = 4_000;

export interface RemoteTool extends ToolSpec {
  server: string;
  /**
   * `SERVER--TOOL` with the original names. `name` differs only if a provider would reject this.
   */
  fullName: string;
  /** The server's `readOnlyHint`, which Tenon cannot verify. */
  claimsReadOnly: boolean;
  call(input: JsonObject, signal: AbortSignal): Promise<CallToolResult>;
}

interface AdaptedTools {
  tools: RemoteTool[];
  /** A warning for each tool that cannot be offered to the model. */
  leftOut: string[];
}

/** A project's MCP servers as one list of tools. */
export class McpServers {
  /** Increases when a tool list changes or a server fails. */
  version = 0;
  readonly #servers: [string, RemoteServer][];
  readonly #adaptedByServer = new Map<string, AdaptedTools>();

  constructor(configs: Readonly<Record<string, McpServerConfig>>, clientOptions: McpClientOptions) {
    this.#servers = Object.entries(configs)
      .filter(([, { disabled }]) => !disabled)
      .map(([name, config]) => [
        name,
        new RemoteServer(config, clientOptions, () => {
          this.#adaptedByServer.delete(name);
          this.version++;
        }),
      ]);
  }

  async prepare(): Promise<void> {
    await Promise.all(this.#servers.map(([, server]) => server.prepare()));
  }

  get tools(): RemoteTool[] {
    const all = this.#servers.flatMap((entry) => this.#adaptTools(...entry).tools);
    return [...new Map(all.map((tool) => [tool.name, tool])).values()];
  }

  get warnings(): string[] {
    return this.#servers.flatMap(([name, server]) => [
      ...(server.failure ? [`The MCP server ${name} is not available: ${server.failure}.`] : []),
      ...this.#adaptTools(name, server).leftOut,
    ]);
  }

  /** Connects to every server, and returns the state of each. */
  states(): Promise<ServerState[]> {
    const stateOf = async ([name, server]: [string, RemoteServer]): Promise<ServerState> => {
      if (!(await server.reach())) {
        return { name, state: 'failed', reason: server.failure ?? '', tools: [], leftOut: [] };
      }
      const { tools, leftOut } = this.#adaptTools(name, server);
      return { name, state: 'connected', tools: tools.map((tool) => tool.name), leftOut };
    };
    return Promise.all(this.#servers.map(stateOf));
  }

  async close(): Promise<void> {
    await Promise.all(this.#servers.map(([, server]) => server.close()));
  }

  #adaptTools(name: string, server: RemoteServer): AdaptedTools {
    const adapted = this.#adaptedByServer.get(name) ?? adaptTools(name, server);
    this.#adaptedByServer.set(name, adapted);
    return adapted;
  }
}

function adaptTools(name: string, server: RemoteServer): AdaptedTools {
  const adapted: AdaptedTools = { tools: [], leftOut: [] };
  // Sort, because some servers list in a random order, which would invalidate the prompt cache.
  for (const tool of server.tools.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    const fullName = `${name}--${tool.name}`;
    try {
      adapted.tools.push({
        name: toolName(name, tool.name),
        description: clipMiddle(tool.description?.trim() || tool.name, MAX_DESCRIPTION),
        inputSchema: adaptSchema(tool.inputSchema),
        server: name,
        fullName,
        claimsReadOnly: tool.annotations?.readOnlyHint === true,
        call: (input, signal) => server.call(tool, input, signal),
      });
    } catch (error) {
      adapted.leftOut.push(
        `${preview(`Left out the tool ${fullName}: ${messageOf(error)}`, 300)}.`,
      );
    }
  }
  return adapted;
}
