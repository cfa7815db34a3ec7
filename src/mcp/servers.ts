import type { CallToolResult } from '@modelcontextprotocol/client';
import { clipMiddle, preview } from '../core/clip.js';
import { messageOf } from '../core/errors.js';
import type { JsonObject } from '../core/json.js';
import type { ToolSpec } from '../core/model.js';
import type { ServerState } from '../core/workbench.js';
import { adaptSchema } from './adapt-schema.js';
import { RemoteServer } from './remote-server.js';
import type { McpServerConfig, ServerSetting } from './server-config.js';
import { toolName } from './tool-name.js';

const MAX_DESCRIPTION = 4_000;

export interface RemoteTool extends ToolSpec {
  server: string;
  /** `SERVER--TOOL` as both were written, which `name` is unless a provider would refuse that. */
  fullName: string;
  /** The server says that it changes nothing. Nobody has checked. */
  claimsReadOnly: boolean;
  call(input: JsonObject, signal: AbortSignal): Promise<CallToolResult>;
}

interface Offer {
  tools: RemoteTool[];
  /** A sentence for each tool that cannot be offered. */
  leftOut: string[];
}

/** A project's MCP servers as one list of tools. */
export class McpServers {
  /** Goes up when a list changes, or a server fails. */
  version = 0;
  readonly #servers: [string, RemoteServer][];
  readonly #offers = new Map<string, Offer>();

  constructor(configs: Readonly<Record<string, McpServerConfig>>, setting: ServerSetting) {
    this.#servers = Object.entries(configs)
      .filter(([, { disabled }]) => !disabled)
      .map(([name, config]) => [
        name,
        new RemoteServer(config, setting, () => {
          this.#offers.delete(name);
          this.version++;
        }),
      ]);
  }

  async prepare(): Promise<void> {
    await Promise.all(this.#servers.map(([, server]) => server.prepare()));
  }

  get tools(): RemoteTool[] {
    const all = this.#servers.flatMap((entry) => this.#offerOf(...entry).tools);
    return [...new Map(all.map((tool) => [tool.name, tool])).values()];
  }

  get warnings(): string[] {
    return this.#servers.flatMap(([name, server]) => [
      ...(server.failure ? [`The MCP server ${name} is not available: ${server.failure}.`] : []),
      ...this.#offerOf(name, server).leftOut,
    ]);
  }

  /** Connects to each one, and tells how that went. */
  states(): Promise<ServerState[]> {
    const stateOf = async ([name, server]: [string, RemoteServer]): Promise<ServerState> => {
      if (!(await server.reach())) {
        return { name, state: 'failed', reason: server.failure ?? '', tools: [], leftOut: [] };
      }
      const { tools, leftOut } = this.#offerOf(name, server);
      return { name, state: 'connected', tools: tools.map((tool) => tool.name), leftOut };
    };
    return Promise.all(this.#servers.map(stateOf));
  }

  async close(): Promise<void> {
    await Promise.all(this.#servers.map(([, server]) => server.close()));
  }

  #offerOf(name: string, server: RemoteServer): Offer {
    const offer = this.#offers.get(name) ?? offerOf(name, server);
    this.#offers.set(name, offer);
    return offer;
  }
}

function offerOf(name: string, server: RemoteServer): Offer {
  const offer: Offer = { tools: [], leftOut: [] };
  // Some servers list in another order each time, which would cost the prompt's cache.
  for (const tool of server.tools.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    const fullName = `${name}--${tool.name}`;
    try {
      offer.tools.push({
        name: toolName(name, tool.name),
        description: clipMiddle(tool.description?.trim() || tool.name, MAX_DESCRIPTION),
        inputSchema: adaptSchema(tool.inputSchema),
        server: name,
        fullName,
        claimsReadOnly: tool.annotations?.readOnlyHint === true,
        call: (input, signal) => server.call(tool, input, signal),
      });
    } catch (error) {
      offer.leftOut.push(`${preview(`Left out the tool ${fullName}: ${messageOf(error)}`, 300)}.`);
    }
  }
  return offer;
}
