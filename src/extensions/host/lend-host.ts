import { AsyncLocalStorage } from 'node:async_hooks';
import { enterAmbient } from '../../core/ambient.js';
import type { Run } from '../../core/run.js';
import { hostActionBlocks } from './action-blocks.js';
import { Caller } from './caller.js';
import { hostChat } from './chat.js';
import { hostChildren } from './children.js';
import { hostGit } from './git.js';
import type { Host } from './host.js';
import { hostLlm } from './llm.js';
import { hostMemory } from './memory.js';
import { PendingCalls } from './pending-calls.js';
import { hostFs, hostTerminal } from './project-calls.js';

/** Calls the user's code with a new `host`. Agents and steps that the code starts join `run`. */
export async function lendHost<T>(run: Run, work: (host: Host) => T | Promise<T>): Promise<T> {
  // Reserve the user's later messages for this code, so that an agent it starts cannot take them.
  run.events.keepMessages();
  const caller = new Caller(run);
  const calls = new PendingCalls();
  const host: Host = {
    llm: calls.track(hostLlm(caller)),
    fs: calls.track(hostFs(caller)),
    terminal: calls.track(hostTerminal(caller)),
    git: calls.track(hostGit(caller)),
    chat: calls.track(hostChat(caller)),
    memory: calls.track(hostMemory(caller)),
    actionBlocks: calls.track(hostActionBlocks(caller)),
    children: calls.track(hostChildren(caller)),
    events: run.events,
    get project() {
      return caller.project;
    },
    get run() {
      return caller.run;
    },
  };
  try {
    const output = await enterAmbient(
      () => new AsyncLocalStorage(),
      run,
      () => work(host),
    );
    await calls.settle(run);
    return output;
  } finally {
    await caller.setting.project?.release(run.path);
  }
}
