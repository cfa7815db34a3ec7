import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished, vi } from 'vitest';
import { makeFolder, makeRepository } from './folders.js';
import { environmentFor, startModelServer } from './model-server.js';

export const CLONE = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(CLONE, 'dist/cli.cjs');

export const jsonLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 20 });

export const fileAppears = (...path) =>
  eventually(() => {
    if (!existsSync(join(...path))) throw new Error(`${join(...path)} has not appeared`);
  });

/** Starts a program with nothing but `env`. `done` gives its exit code and output. */
export function launch([program, ...args], { cwd, env, input }) {
  const stdio = [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'];
  const child = spawn(program, args, { cwd, env, stdio });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  child.stdin?.on('error', () => undefined);
  if (input !== undefined && input !== null) child.stdin.end(input);
  onTestFinished(() => void child.kill('SIGKILL'));
  return { child, output, done: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

/** A user with a new home, in a new repository. `tenon(...args)` runs the built command. */
export function newUser({ files = {}, env = {}, command = [process.execPath, CLI] } = {}) {
  const home = makeFolder();
  const project = makeRepository(files);
  const { PATH, TMPDIR } = process.env;
  const user = {
    project,
    tenonHome: join(home, '.tenon'),
    env: { PATH, TMPDIR, HOME: home, ...env },
    /** `input: null` leaves stdin open. */
    start: (args, options = {}) =>
      launch([...command, ...args], { cwd: project, env: user.env, ...options }),
    tenon: (...args) => user.start(args).done,
  };
  return user;
}

/** A user whose model is a strict scripted server. */
export async function newUserWithModel(script, { api = 'anthropic', env, ...options } = {}) {
  const server = await startModelServer(script);
  onTestFinished(() => server.close());
  const provider = environmentFor(api, server.url);
  const user = newUser({
    ...options,
    env: { ...provider.env, TENON_MODEL: provider.model, ...env },
  });
  return Object.assign(user, { server, requests: server.requests });
}
