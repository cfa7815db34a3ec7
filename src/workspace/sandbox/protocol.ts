import type { Readable, Writable } from 'node:stream';

/** A command and its environment fit many times over. */
const MAX_LINE = 4_000_000;

export type ToExecutor =
  | { type: 'run'; id: number; command: string; cwd: string; env: NodeJS.ProcessEnv }
  | { type: 'stop'; id: number };

export type FromExecutor =
  | { type: 'ready' }
  | { type: 'started'; id: number; group: number }
  | { type: 'failed'; id: number; reason: string }
  | { type: 'output'; id: number; text: string }
  | { type: 'exited'; id: number; code: number }
  | { type: 'ended'; id: number };

export function sender<Message>(stream: Writable): (message: Message) => void {
  // A broken pipe means that the other side has died, which its exit reports.
  stream.on('error', () => {});
  return (message) => void stream.write(`${JSON.stringify(message)}\n`);
}

/** Reads a line of JSON at a time. A line that is too long, or that `handle` rejects, ends it. */
export function receive<Message>(
  stream: Readable,
  handle: (message: Message) => void,
  { maxLine = MAX_LINE, parse = (line: string): Message => JSON.parse(line) } = {},
): void {
  let pending = '';
  stream.on('error', () => {});
  stream.setEncoding('utf8').on('data', (text: string) => {
    const lines = text.split('\n');
    lines[0] = pending + lines[0];
    pending = lines.pop() ?? '';
    try {
      for (const line of lines) handle(parse(line));
      if (pending.length > maxLine) stream.destroy();
    } catch {
      stream.destroy();
    }
  });
}
