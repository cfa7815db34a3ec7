import { INTERNAL_ERROR, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { within } from '../core/abort.js';

const GOODBYE_MS = 500;

type Send = StreamableHTTPClientTransport['send'];

/** The library's own would wait for the answer of a stream that has ended, and leave its session open. */
export class HttpTransport extends StreamableHTTPClientTransport {
  #goodbye?: Promise<void>;

  override send(...[message, options]: Parameters<Send>): Promise<void> {
    if (!('method' in message && 'id' in message) || !message.method.startsWith('tools/')) {
      return super.send(message, options);
    }
    // After a real answer this one is for no request, and is dropped.
    const error = { code: INTERNAL_ERROR, message: 'the connection ended before the answer came' };
    const onRequestStreamEnd = () => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }

  override async close(): Promise<void> {
    this.#goodbye ??= this.terminateSession().catch(() => undefined);
    await within(this.#goodbye, GOODBYE_MS);
    await super.close();
  }
}
