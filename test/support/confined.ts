import { once } from 'node:events';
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
 * `asked` and gets the next of `answers`; when those run out, nobody is there.
 */
export async function confinedProject(context, options = {}) {
  await requireSandbox(context);
  const { files, root = makeRepository(files), inHome = {}, answers = [], env, ...rest } = options;
  const userHome = makeFolder(inHome);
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
  return { ...project, root, userHome, home, asked, run };
}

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
