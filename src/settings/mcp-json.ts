// Import this module lazily: it loads the YAML parser, which also parses JSON and gives line
// numbers.
import * as z from 'zod';
import { messageOf } from '../core/errors.js';
import type { McpServerConfig } from '../mcp/server-config.js';
import { DefinitionError, describeSkipped } from '../project/definitions/definition-error.js';
import { Fields } from '../project/definitions/fields.js';
import { SERVER_FIELDS, toServerConfig } from './server-schema.js';

const STRING_OR_COMMENT = /"(?:\\.|[^"\\\n])*"?|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/g;

const MAX_SERVERS = 100;

/** The keys that hold the servers. VS Code uses `servers`. */
const LISTS = ['mcpServers', 'servers'];

/**
 * Parses an `.mcp.json`. An invalid server is reported in `problems`, and the others still load.
 */
export function parseMcpJson(
  text: string,
  file: string,
): { servers: Record<string, McpServerConfig>; problems: string[] } {
  const json = text.replace(STRING_OR_COMMENT, (it) =>
    it[0] === '"' ? it : it.replace(/.+/g, ''),
  );
  const curly = json
    .replace(STRING_OR_COMMENT, '')
    .split('\n')
    .findIndex((it) => /[“”]/.test(it));
  if (curly >= 0) throw new DefinitionError(curly + 1, 'it has curly quotes. Use straight ones.');
  const fields = new Fields(json, LISTS, { format: 'JSON' });
  const list = LISTS.find((key) => fields.keys.includes(key));
  if (!list && fields.keys.length > 0)
    throw new DefinitionError(1, 'put the servers inside "mcpServers".');
  const names = list ? Object.keys(fields.read(z.looseObject({}).default({}), list)) : [];

  if (names.length > MAX_SERVERS)
    throw new DefinitionError(1, `it has over ${MAX_SERVERS} servers.`);
  const problems: string[] = [];
  const entries = names.flatMap((name) => {
    try {
      return [[name, readServer(fields, [list ?? '', name])]];
    } catch (error) {
      problems.push(describeSkipped(`a server in ${file}`, error));
      return [];
    }
  });
  return { servers: Object.fromEntries(entries), problems };
}

function readServer(fields: Fields, path: [string, string]): McpServerConfig {
  fields.rejectTypos(Object.keys(SERVER_FIELDS), ...path);
  const values = fields.read(z.object(SERVER_FIELDS), ...path);
  try {
    return toServerConfig(values);
  } catch (error) {
    throw new DefinitionError(fields.lineOf(...path), `${path[1]} ${messageOf(error)}`);
  }
}
