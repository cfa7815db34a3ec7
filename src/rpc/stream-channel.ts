// A channel over a pipe or a socket: one line of JSON for each message.
import { messageOf, TenonError } from '../core/errors.js';
import { type Channel, ChannelClosed, isRpcMessage, type RpcMessage } from './channel.js';

/** The parts of Node's `Readable` and `Writable` that are used. This folder runs in browsers too. */
interface Input {
  setEncoding(encoding: 'utf8'): unknown;
  on(event: 'data', listener: (text: string) => void): unknown;
  on(event: 'end' | 'close' | 'error', listener: () => void): unknown;
  destroy(): unknown;
}

interface Output {
  write(text: string): unknown;
  on(event: 'error', listener: () => void): unknown;
  end(): unknown;
}

interface StreamOptions {
  /** The longest message in characters, in either direction. By default 4 million. */
  maxLength?: number;
  /** Replaces `JSON.parse`, for example to limit nesting. */
  parse?(line: string): unknown;
}

/** A line that is too long or is no message closes the channel. Closing it ends both streams. */
export function streamChannel(input: Input, output: Output, options: StreamOptions = {}): Channel {
  const { maxLength = 4_000_000, parse = JSON.parse } = options;
  const tooLong = `A message is over the limit of ${maxLength} characters.`;
  // A broken pipe means that the peer has died, which the end of `input` reports.
  output.on('error', () => undefined);

  function parseLine(line: string): RpcMessage {
    if (line.length > maxLength) throw new Error(tooLong);
    const message = parse(line);
    if (!isRpcMessage(message)) throw new Error('A line is not an RPC message.');
    return message;
  }

  return {
    send(message) {
      const line = JSON.stringify(message);
      if (line.length > maxLength) throw new TenonError('failed', tooLong);
      output.write(`${line}\n`);
    },
    listen(onMessage, onClose) {
      let partial = '';
      input.setEncoding('utf8');
      input.on('data', (text) => {
        const lines = text.split('\n');
        lines[0] = partial + lines[0];
        partial = lines.pop() ?? '';
        try {
          for (const line of lines) onMessage(parseLine(line));
          if (partial.length > maxLength) throw new Error(tooLong);
        } catch (error) {
          partial = '';
          // The cause may quote the line, and so hold a secret. It stays out of the message.
          const reason = new ChannelClosed('The connection was closed after an invalid message.');
          onClose(Object.assign(reason, { cause: messageOf(error) }));
        }
      });
      for (const event of ['end', 'close', 'error'] as const)
        input.on(event, () => onClose(new ChannelClosed()));
    },
    close() {
      input.destroy();
      output.end();
    },
  };
}
