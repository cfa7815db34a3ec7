// Runs one agent once against the instant model, and measures its time and memory.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { writeFiles } from '../scratch.mjs';
import { startModel } from './model.mjs';

const DEADLINE_MS = 300_000;

/** The peaks of a process and of all below it, summed, in MB. */
function peakMemory(pid) {
  try {
    const own =
      Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1_024;
    const children = readdirSync(`/proc/${pid}/task`).flatMap((task) =>
      readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8').split(' ').filter(Boolean),
    );
    return children.reduce((sum, child) => sum + peakMemory(child), own);
  } catch {
    return 0;
  }
}

/**
 * `steps` each have a `call`, and a `proof` that the next request must hold, or the run does not count.
 * Gives the ms to the first request, those from each reply to the next request, and the memory at the last.
 */
export async function measureRun(agent, { cwd, home }, steps, onRequest) {
  let [megabytes, problem] = [0, undefined];
  const model = await startModel(async (n, body) => {
    const latest = JSON.stringify(
      (body.messages ?? body.input).slice(-3).filter((it) => it.role !== 'assistant' && !it.name),
    );
    if (n > 0 && !latest.includes(steps[n - 1]?.proof))
      problem ??= `step ${n} gave ${latest.slice(-400)}`;
    if (n === steps.length) megabytes = peakMemory(child.pid);
    await onRequest?.(body, child);
    return problem ? undefined : steps[n]?.call;
  });
  const {
    argv: [program, ...args],
    env,
    files,
  } = agent.start(model.url);
  writeFiles(home, files);
  const began = performance.now();
  const child = spawn(program, args, {
    cwd,
    env: { PATH: process.env.PATH, HOME: home, LANG: 'C.UTF-8', ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
    timeout: DEADLINE_MS,
  });
  let said = '';
  child.stderr.on('data', (text) => {
    said = (said + text).slice(-500);
  });
  const [code] = await once(child, 'exit');
  model.close();
  const { requests } = model;
  // If the sandbox fails to start, Tenon runs without it, which would give a falsely low time.
  if (said.includes('run unconfined')) problem ??= said;
  // Only `onRequest` sends that signal.
  if (child.signalCode !== 'SIGKILL') {
    if (problem || code !== 0 || requests.length !== steps.length + 1)
      throw new Error(
        `${args[0]} exited with ${code} after ${requests.length} requests. ${problem ?? said}`,
      );
  }
  return {
    launch: requests[0]?.cameAt - began,
    gaps: requests.slice(1).map(({ cameAt }, n) => cameAt - requests[n].leftAt),
    megabytes,
  };
}
