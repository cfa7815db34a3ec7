import { Server } from '@modelcontextprotocol/server';
import type * as z from 'zod';
import { TenonError } from '../core/errors.js';
import type { JsonObject } from '../core/json.js';
import type { Processable } from '../core/processable.js';
import type { Approver } from '../core/scope.js';
import { type Tool, type ToolOptions, tool } from '../core/tool.js';
import { assertDistinct, type Callable, isProcessable, toTools } from '../core/tool-set.js';
import { serveHttp } from './serve-http.js';
import { serveOnStdio } from './serve-stdio.js';
import { callServed, describeServed } from './served-tool.js';

export interface MCPServerOptions {
  name: string;
  version: string;
  description?: string;
  /** Answers the approvals that tools ask for. Without it they are denied. */
  onApproval?: Approver;
}

export interface HttpOptions {
  /** By default, any that is free. */
  port?: number;
  /** `127.0.0.1` by default. Any address beyond this machine needs a `token`. */
  host?: string;
  /** Clients must send `Authorization: Bearer TOKEN`. */
  token?: string;
}

export interface RunningServer {
  /** Over HTTP, the address to give to clients. */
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

  /** Takes what `tool` takes, a finished tool, or any `Processable`, which keeps its name. */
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

  /** Over stdio by default. Then `console.log` goes to stderr, since stdout is the protocol's. */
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
