// Import this module lazily: the protocol's library is large.
import {
  type CallToolResult,
  Client,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  type Tool,
  type Transport,
} from '@modelcontextprotocol/client';
import * as z from 'zod';
import { abortable } from '../core/abort.js';
import { preview } from '../core/clip.js';
import { messageOf } from '../core/errors.js';
import type { JsonObject } from '../core/json.js';
import { createFetch } from '../system/http-fetch.js';
import { ownVersion } from '../system/own-package.js';
import { HttpTransport } from './http-transport.js';
import type { Expanded } from './server-config.js';
import { StdioTransport } from './stdio-transport.js';
import { type ListedTool, listedTool } from './tool-cache.js';

const MAX_PAGES = 200;
const MAX_TOOLS = 2_000;
const IDLE_TIMEOUT_MS = 300_000;
const LONGEST_CALL_MS = 3_600_000;
/** How long to wait for the protocol version probe, which an older server may ignore. */
const PROBE_MS = 2_000;

// Tools are parsed one by one, because the library's schema rejects a page for one invalid tool.
const toolsPage = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

/** `config.cwd` must be absolute. */
export interface ConnectionOptions extends Expanded {
  /** The base environment of a stdio server. `config.env` is added to it. */
  env: NodeJS.ProcessEnv;
  /** The environment to read proxy settings from. */
  variables: NodeJS.ProcessEnv;
  /** Applies separately to connecting and to listing the tools. */
  deadlineMs: number;
}

/** The server has forgotten the session, so it did not act on the request. */
export class SessionLost extends Error {}

/** One session with an MCP server. An ended connection is never reopened. */
export class Connection {
  /** True after a transport failure or `close`. */
  hasEnded = false;
  readonly #options: ConnectionOptions;
  readonly #onToolsChanged: () => void;
  #client?: Client;
  #transport?: Transport;
  #closing?: Promise<unknown>;

  constructor(options: ConnectionOptions, onToolsChanged: () => void) {
    this.#options = options;
    this.#onToolsChanged = onToolsChanged;
  }

  open(): Promise<void> {
    const isStdio = 'command' in this.#options.config;
    return this.#withDeadline(async () => {
      const mode = this.#options.config.type === 'sse' ? 'legacy' : 'auto';
      try {
        await this.#connect(mode, isStdio ? PROBE_MS : undefined);
      } catch (error) {
        const transport = this.#transport;
        if (this.hasEnded || !(transport instanceof StdioTransport) || !transport.pid) throw error;
        // Either an older server exited on the version probe, or a newer one was slow to start.
        await transport.close();
        await this.#connect(transport.failure ? 'legacy' : 'auto');
      }
    });
  }

  listTools(): Promise<ListedTool[]> {
    return this.#withDeadline(async () => {
      const client = this.#connected();
      const tools = new Map<string, ListedTool>();
      const cursors = new Set<string | undefined>();
      let cursor: string | undefined;
      while (client.getServerCapabilities()?.tools && !cursors.has(cursor)) {
        if (cursors.add(cursor).size > MAX_PAGES || tools.size > MAX_TOOLS) {
          throw new Error(`it lists over ${MAX_TOOLS} tools, or over ${MAX_PAGES} pages of them`);
        }
        const result = await client.request(
          { method: 'tools/list', params: { cursor } },
          toolsPage,
        );
        for (const { data } of result.tools.map((it) => listedTool.safeParse(it))) {
          if (data) tools.set(data.name, data);
        }
        cursor = result.nextCursor ?? undefined;
      }
      return [...tools.values()];
    });
  }

  async call(tool: ListedTool, input: JsonObject, signal: AbortSignal): Promise<CallToolResult> {
    const { timeout = IDLE_TIMEOUT_MS } = this.#options.config;
    const options = {
      signal,
      timeout,
      maxTotalTimeout: Math.max(timeout, LONGEST_CALL_MS),
      resetTimeoutOnProgress: true,
      onprogress: () => undefined,
      toolDefinition: tool as Tool,
    };
    try {
      return await this.#connected().callTool({ name: tool.name, arguments: input }, options);
    } catch (error) {
      signal.throwIfAborted();
      // Some servers answer an unknown session with 400 instead of the protocol's 404.
      const { status, message = '' } = error instanceof SdkHttpError ? error : {};
      const isUnknownSession = status === 404 || (status === 400 && /session/i.test(message));
      if (isUnknownSession && this.#transport?.sessionId)
        throw new SessionLost(this.#explain(error));
      if (error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout) {
        throw new Error(`it gave no answer for ${timeout / 1000} s`);
      }
      throw new Error(this.#explain(error));
    }
  }

  async close(): Promise<void> {
    this.hasEnded = true;
    // Deferred, because closing the client calls this method again.
    this.#closing ??= Promise.resolve().then(() =>
      Promise.allSettled([this.#client?.close(), this.#transport?.close()]),
    );
    await this.#closing;
  }

  async #connect(mode: 'auto' | 'legacy', timeoutMs?: number): Promise<void> {
    if (this.hasEnded) throw new Error('it was closed');
    const onChanged = this.#onToolsChanged;
    const client = new Client(
      { name: 'tenon', version: ownVersion() },
      {
        versionNegotiation: { mode, probe: { timeoutMs } },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged } },
      },
    );
    this.#client = client;
    this.#transport = transportFor(this.#options);
    await client.connect(this.#transport, { timeout: 2 * this.#options.deadlineMs });
    client.onclose = () => void this.close();
  }

  #connected(): Client {
    if (!this.#client || this.hasEnded) throw new Error('the connection has ended');
    return this.#client;
  }

  async #withDeadline<T>(work: () => Promise<T>): Promise<T> {
    const { deadlineMs } = this.#options;
    const deadline = AbortSignal.timeout(deadlineMs);
    try {
      return await abortable(work(), deadline);
    } catch (error) {
      const late = `it did not answer within ${deadlineMs / 1000} s`;
      const why = deadline.aborted ? late : this.#explain(error);
      await this.close();
      throw new Error(why);
    }
  }

  #explain(error: unknown): string {
    const failure = this.#transport instanceof StdioTransport && this.#transport.failure;
    if (failure) return failure;
    const status = error instanceof SdkHttpError ? error.status : undefined;
    if (status === 401 || status === 403) {
      return `it refused the credentials (HTTP ${status}). Give it a token in "headers"`;
    }
    const text = messageOf(error).replace(/^Version negotiation (probe )?failed: /, '');
    return preview(this.#options.mask(text), 2_000).replace(/\.$/, '');
  }
}

function transportFor({ config, mask, env, variables }: ConnectionOptions): Transport {
  if ('command' in config) {
    const { command, args = [], cwd = '.' } = config;
    return new StdioTransport({ command, args, cwd, mask, env: { ...env, ...config.env } });
  }
  const url = URL.parse(config.url);
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error('its url is no http(s):// address');
  if (url.username) throw new Error('its url has a user name. Give the credentials in "headers"');
  const fetch = createFetch({ env: variables, silenceMs: 0 });
  const options = { fetch, requestInit: { headers: config.headers } };
  return config.type === 'sse'
    ? new SSEClientTransport(url, options)
    : new HttpTransport(url, options);
}
