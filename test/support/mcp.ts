import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLONE } from './command.js';
import { makeFolder } from './folders.js';

/** The settings of a server that misbehaves as `quirks` say. `lines` gives what it has logged. */
export function fixtureServer(quirks = {}, more = {}) {
  const log = join(makeFolder(), 'log');
  const args = [join(CLONE, 'test/fixtures/mcp-server.js'), JSON.stringify({ ...quirks, log })];
  const lines = () => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : []);
  const pids = () => lines().flatMap((line) => (/^pid /.test(line) ? Number(line.slice(4)) : []));
  return { config: { command: process.execPath, args, ...more }, lines, pids };
}

export const officialServer = (name, ...args) => ({
  command: process.execPath,
  args: [join(CLONE, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});

export const INSPECTOR = join(
  CLONE,
  'node_modules/@modelcontextprotocol/inspector-cli/build/cli.js',
);
