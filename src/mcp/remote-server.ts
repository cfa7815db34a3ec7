import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CallToolResult } from '@modelcontextprotocol/client';
import { abortable, within } from '../core/abort.js';
import { messageOf } from '../core/errors.js';
import type { JsonObject } from '../core/json.js';
import { Mutex } from '../core/mutex.js';
import type { Connection } from './connection.js';
import {
  type Expanded,
  expand,
  type McpClientOptions,
  type McpServerConfig,
} from './server-config.js';
import { type ListedTool, ToolCache } from './tool-cache.js';

/**
 * Delays connecting to a server with cached tools, so that the first model request goes out first.
 */
const WARM_UP_AFTER_MS = 150;

const SLOW_MS = 1_000;
const MAX_PAUSE_MS = 60_000;

const DEADLINES = { firstMs: 8_000, connectMs: 60_000 };

/** One configured MCP server. Reconnects when needed, and keeps its tool list current. */
export class RemoteServer {
  /** The last known tools, from the server or from the cache. */
  tools: readonly ListedTool[] = [];
  /** Why the last attempt to connect failed. */
  failure?: string;
  readonly #clientOptions: McpClientOptions;
  readonly #onChange: () => void;
  readonly #expanded?: Expanded;
  readonly #cache?: ToolCache;
  #listings = new Mutex();
  #hasToolList = false;
  #connection?: Connection;
  #opening?: Promise<Connection>;
  #isOpening = false;
  #warmUp?: NodeJS.Timeout;
  #isClosed = false;

  constructor(config: McpServerConfig, clientOptions: McpClientOptions, onChange: () => void) {
    this.#clientOptions = clientOptions;
    this.#onChange = onChange;
    try {
      this.#expanded = expand(config, clientOptions.variables);
    } catch (error) {
      this.failure = messageOf(error);
      return;
    }
    const filled = this.#expanded.config;
    if ('command' in filled) filled.cwd = resolve(clientOptions.root, filled.cwd ?? '.');
    this.#cache = new ToolCache(clientOptions.cacheFolder, filled);
    const cached = this.#cache.read();
    this.tools = cached ?? [];
    this.#hasToolList = cached !== undefined;
  }

  /** Starts connecting. Waits, for at most `firstMs`, only if the server's tools are not cached. */
  async prepare(): Promise<void> {
    if (this.#hasToolList) {
      this.#warmUp ??= setTimeout(() => void this.reach(), WARM_UP_AFTER_MS).unref();
      return;
    }
    const { firstMs } = { ...DEADLINES, ...this.#clientOptions.deadlines };
    const start = Date.now();
    const outcome = await within(this.reach(), firstMs);
    if (outcome || this.#hasToolList) return;
    if (outcome === undefined) {
      this.failure = `it did not answer within ${firstMs / 1000} s. Its tools are added if it does`;
      this.#onChange();
    }
    // Cache an empty list for a slow failure, so that the next start does not wait again. A fast
    // failure costs nothing to retry, and may be fixed by then.
    if (outcome === undefined || Date.now() - start > SLOW_MS) this.#setTools([]);
  }

  /** Connects if necessary, and returns whether the server is connected. */
  reach(): Promise<boolean> {
    return this.#connected().then(Boolean, () => false);
  }

  async call(tool: ListedTool, input: JsonObject, signal: AbortSignal): Promise<CallToolResult> {
    const { SessionLost } = await import('./connection.js');
    for (let attempt = 1; ; attempt++) {
      const connection = await abortable(this.#connected(), signal).catch((error) => {
        throw new Error(`The call did not run, as its server failed: ${messageOf(error)}.`);
      });
      try {
        const result = await connection.call(tool, input, signal);
        // Wait for a pending listing, since the call may have enabled more tools.
        await within(this.#listings.done, SLOW_MS, signal);
        return result;
      } catch (error) {
        if (error instanceof SessionLost) await connection.close();
        if (error instanceof SessionLost && attempt === 1) continue;
        const advice = 'It may have had its effect all the same, so check before you repeat it.';
        throw new Error(`The server failed this call: ${this.#mask(error)}. ${advice}`);
      }
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#warmUp);
    await this.#connection?.close();
  }

  #connected(): Promise<Connection> {
    if (this.#opening && (this.#isOpening || this.#connection?.hasEnded === false)) {
      return this.#opening;
    }
    this.#isOpening = true;
    this.#opening = this.#open()
      .catch((error) => {
        this.failure = this.#mask(error);
        this.#onChange();
        throw new Error(this.failure);
      })
      .finally(() => {
        this.#isOpening = false;
      });
    return this.#opening;
  }

  async #open(): Promise<Connection> {
    if (!this.#expanded) throw new Error(this.failure);
    const { Connection } = await import('./connection.js');
    await this.#connection?.close();
    if (this.#isClosed) throw new Error('the project is closed');
    const { env, variables, deadlines } = this.#clientOptions;
    const { connectMs: deadlineMs } = { ...DEADLINES, ...deadlines };
    let isListingQueued = false;
    let pauseMs = 0;
    const list = async (): Promise<void> => {
      if (pauseMs > 0) await sleep(pauseMs, undefined, { ref: false });
      isListingQueued = false;
      const hasChanged = this.#setTools(await connection.listTools());
      // Back off, because some servers announce a change whenever their tools are listed.
      pauseMs = isListingQueued && !hasChanged ? Math.min(2 * pauseMs + 50, MAX_PAUSE_MS) : 0;
    };
    const options = { ...this.#expanded, env, variables, deadlineMs };
    const connection = new Connection(options, () => {
      // Queue at most one listing, however many notifications arrive. A failed listing ends the
      // connection.
      if (!isListingQueued) this.#listings.runExclusive(list).catch(() => undefined);
      isListingQueued = true;
    });
    this.#connection = connection;
    this.#listings = new Mutex();
    await this.#listings.runExclusive(() => connection.open().then(list));
    this.failure = undefined;
    return connection;
  }

  #setTools(tools: ListedTool[]): boolean {
    if (this.#hasToolList && JSON.stringify(tools) === JSON.stringify(this.tools)) return false;
    this.tools = tools;
    this.#hasToolList = true;
    this.#cache?.write(tools);
    this.#onChange();
    return true;
  }

  #mask(error: unknown): string {
    return this.#expanded?.mask(messageOf(error)) ?? messageOf(error);
  }
}
