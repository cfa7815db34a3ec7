import { Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type * as z from 'zod';
import { TenonError } from '../core/errors.js';
import type { JsonObject } from '../core/json.js';
import type { Processable } from '../core/processable.js';
import type { Approver } from '../core/scope.js';
import { type Tool, type ToolOptions, tool } from '../core/tool.js';
import { assertDistinct, type Callable, isProcessable, toTools } from '../core/tool-set.js';
import type { HttpOptions } from './http-options.js';
import { serveHttp } from './serve-http.js';
import { callServed, describeServed } from './served-tool.js';

export interface MCPServerOptions {
  name: string;
  version: string;
  description?: string;
  /** Answers the approval requests of tools. Without it, they are denied. */
  onApproval?: Approver;
}

export interface RunningServer {
  /** The address for clients. Only set for the HTTP transport. */
  url?: string;
  close(): Promise<void>;
}

/** Serves tools, agents and workflows to any MCP client. */
export class MCPServer {
  readonly #options: MCPServerOptions;
  readonly #tools: Tool[] = [];

  constructor(options: MCPServerOptions) {
    if (!options?.name || !options.version) {
      throw new TenonError('usage', 'An MCPServer needs a name and a version.');
    }
    this.#options = options;
  }

  /** Adds the options of `tool()`, a `Tool`, or any `Processable` under its own name. */
  addTool<Schema extends z.ZodType | JsonObject, Out>(options: ToolOptions<Schema, Out>): this;
  addTool(work: Tool | Callable, options?: { name?: string }): this;
  addTool(given: object, { name }: { name?: string } = {}): this {
    const [added] = isProcessable(given)
      ? toTools({ [name ?? given.name]: given as Processable<string, unknown> })
      : ['call' in given ? (given as Tool) : tool(given as ToolOptions<JsonObject, unknown>)];
    const named = added ? [{ ...added, name: name ?? added.name }] : [];
    assertDistinct([...this.#tools, ...named]);
    this.#tools.push(...named);
    return this;
  }

  /**
   * Serves over stdio by default. Stdout then carries the protocol, so `console.log` goes to
   * stderr.
   */
  start(options: { transport: 'http' } & HttpOptions): Promise<Required<RunningServer>>;
  start(options?: { transport?: 'stdio' | 'http' } & HttpOptions): Promise<RunningServer>;
  async start({
    transport = 'stdio',
    ...rest
  }: { transport?: string } & HttpOptions = {}): Promise<RunningServer> {
    const create = (): Server => this.#createSession();
    if (transport === 'http') return serveHttp(create, rest);
    if (transport === 'stdio' && Object.keys(rest).length === 0) return serveOnStdio(create);
    const forms = "{ transport: 'stdio' } or { transport: 'http', port }";
    throw new TenonError('usage', `start takes ${forms}.`);
  }

  #createSession(): Server {
    const { name, version, description, onApproval } = this.#options;
    const server = new Server({ name, version, description }, { capabilities: { tools: {} } });
    server.setRequestHandler('tools/list', () => ({ tools: this.#tools.map(describeServed) }));
    server.setRequestHandler('tools/call', ({ params }, { mcpReq: { signal } }) =>
      callServed(this.#tools, params, { signal, onApproval }),
    );
    return server;
  }
}

function serveOnStdio(create: () => Server): RunningServer {
  const { log, info, debug, error } = console;
  Object.assign(console, { log: error, info: error, debug: error });
  const handle = serveStdio(create);
  return {
    async close() {
      await handle.close();
      Object.assign(console, { log, info, debug });
    },
  };
}
