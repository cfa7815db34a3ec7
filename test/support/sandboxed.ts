import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { onTestFinished, test } from 'vitest';
import { makeFolder, makeRepository, writeFiles } from './folders.js';
import { openProject } from './local-project.js';
import { requireSandbox } from './sandbox.js';

/** For what macOS's sandbox does differently. */
export const onLinux = test.runIf(process.platform === 'linux');

/**
 * A repository in the real sandbox, for a user with a home of their own. Each question is kept in
 * `asked` and gets the next of `answers`; when those run out, nobody is there. Projects that are
 * given one `userHome` belong to one user.
 */
export async function sandboxedProject(context, options = {}) {
  await requireSandbox(context);
  const { files, root = makeRepository(files), answers = [], env, ...others } = options;
  const { inHome, userHome = makeFolder(inHome), ...rest } = others;
  const home = join(userHome, 'tenon-home');
  writeFiles(home, { 'config.yaml': '# OWN-SETTINGS\n' });
  const asked = [];
  const approve = async (request) => {
    asked.push(request);
    return answers.shift() ?? { decision: 'unattended' };
  };
  const variables = { ...process.env, HOME: userHome, ...env };
  const project = openProject(root, { home, approve, env: variables, ...rest });
  const run = (command, more) => project.call('run_command', { command, ...more });
  const runInPlan = (command, more) =>
    project.call('run_command', { command, ...more }, { readOnly: true });
  return { ...project, root, userHome, home, asked, run, runInPlan };
}

export const YES = { decision: 'allow' };
export const NO = { decision: 'deny' };

export const textAt = (...path) => readFileSync(join(...path), 'utf8');

/** Those of `paths` that exist in `folder`. */
export const existing = (folder, paths) => paths.filter((it) => existsSync(join(folder, it)));

/** Writes a shell script that can be run. */
export function writeProgram(folder, path, script) {
  writeFiles(folder, { [path]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, path), 0o755);
}

/** A command that prints the answer of the server at a `port` or a `socketPath`. */
export const fetching = (address) =>
  `node -e 'http.get(${JSON.stringify({ host: '127.0.0.1', ...address })}, (r) => r.pipe(process.stdout))'`;

/** A command that answers `reply` at a port or a socket's path, and then writes which to `listening`. */
export const serving = (address, reply) => `node -e '
  const server = http.createServer((_, response) => response.end("${reply}"));
  server.listen(${typeof address === 'number' ? `${address}, "127.0.0.1"` : `"${address}"`}, () => {
    fs.writeFileSync("listening.new", String(server.address().port ?? server.address()));
    fs.renameSync("listening.new", "listening");
  })'`;

/** A server of the test's own on this machine's loopback. It answers `PONG` and keeps each URL. */
export async function startLoopbackServer(...address) {
  const visits = [];
  const server = createServer((request, response) => {
    visits.push(request.url);
    response.end('PONG');
  });
  await once(server.listen(...(address.length ? address : [0, '127.0.0.1'])), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { port: server.address().port, visits };
}
