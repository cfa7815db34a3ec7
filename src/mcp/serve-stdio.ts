import type { Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

export function serveOnStdio(create: () => Server): { close(): Promise<void> } {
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
