import * as z from 'zod';
import type { McpServerConfig } from '../mcp/server-config.js';

const word = z.union([z.string(), z.number(), z.boolean()], 'must be text').transform(String);
const words = z.record(z.string(), word, 'must be pairs of a name and a value');

const MILLISECONDS = 'must be a number of milliseconds, from 1000 up';
const TYPES = ['stdio', 'http', 'streamable-http', 'streamableHttp', 'sse'] as const;

export const SERVER_FIELDS = {
  type: z.enum(TYPES, 'must be stdio, http or sse').optional(),
  command: z.string('must be the name of a program').trim().min(1, 'must not be blank').optional(),
  args: z.array(word, 'must be a list').optional(),
  env: words.optional(),
  cwd: z.string('must be a folder').optional(),
  url: z.string('must be an address').trim().optional(),
  headers: words.optional(),
  timeout: z.coerce.number(MILLISECONDS).min(1_000, MILLISECONDS).max(86_400_000).optional(),
  disabled: z.boolean().optional(),
};

/** Throws a message that is meant to follow the server's name, such as "needs a url." */
export function toServerConfig(
  fields: z.output<z.ZodObject<typeof SERVER_FIELDS>>,
): McpServerConfig {
  const { type, command, args, env, cwd, url, headers, timeout, disabled } = fields;
  // Keep a disabled server, so that it overrides a server of the same name in an earlier layer.
  if (disabled) return { command: command ?? '', disabled };
  const isStdio = type ? type === 'stdio' : url === undefined;
  if (!type && url && command) throw new Error('has both a command and a url. Keep one.');
  if (isStdio && command) return JSON.parse(JSON.stringify({ command, args, env, cwd, timeout }));
  if (isStdio || !url)
    throw new Error(`needs a ${type ? (isStdio ? 'command' : 'url') : 'command or a url'}.`);
  return JSON.parse(
    JSON.stringify({ type: type === 'sse' ? type : 'http', url, headers, timeout }),
  );
}
