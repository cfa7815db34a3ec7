import { AsyncLocalStorage } from 'node:async_hooks';
import type { Run } from '../../core/run.js';
import { activeRun } from '../../core/run.js';
import { hostActionBlocks } from './action-blocks.js';
import { hostChat } from './chat.js';
import { hostChildren } from './children.js';
import { HostContext } from './context.js';
import { hostGit } from './git.js';
import type { Host } from './host.js';
import { hostLlm } from './llm.js';
import { hostMemory } from './memory.js';
import { PendingCalls } from './pending-calls.js';
import { hostFs, hostTerminal } from './project-calls.js';

/** Calls the user's code with a new `host`. Agents and steps that the code starts join `run`. */
export async function runWithHost<T>(run: Run, work: (host: Host) => T | Promise<T>): Promise<T> {
  // Reserve the user's later messages for this code, so that an agent it starts cannot take them.
  run.events.keepMessages();
  const context = new HostContext(run);
  const calls = new PendingCalls();
  const host: Host = {
    llm: calls.track(hostLlm(context)),
    fs: calls.track(hostFs(context)),
    terminal: calls.track(hostTerminal(context)),
    git: calls.track(hostGit(context)),
    chat: calls.track(hostChat(context)),
    memory: calls.track(hostMemory(context)),
    actionBlocks: calls.track(hostActionBlocks(context)),
    children: calls.track(hostChildren(context)),
    events: run.events,
    get project() {
      return context.project;
    },
    get run() {
      return context.run;
    },
  };
  try {
    const output = await activeRun.enter(
      () => new AsyncLocalStorage(),
      { run },
      () => work(host),
    );
    await calls.settle(run);
    return output;
  } finally {
    await context.config.project?.release(run.path);
  }
}
