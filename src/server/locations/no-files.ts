import { findProfile } from '../../extensions/agents/profiles.js';
import { definitionsOf } from '../../threads/open-agent-registry.js';
import type { ServerContext } from '../context.js';
import { type FileLocation, WAIT_FOR_ANSWER } from './file-location.js';

/** A thread without files. It runs the server's own agents. */
export function noFiles(context: ServerContext): FileLocation {
  return {
    name: 'none',
    resolveAgent: (name) => resolveServerAgent(context, name),
    openOnWorker: () => ({
      location: 'none',
      wait: WAIT_FOR_ANSWER,
      withProject: (_run, _start, work) => work(context.noProject),
    }),
  };
}

/** Returns the exact name of one of the server's own agents, or throws. */
export async function resolveServerAgent(
  { noProject }: ServerContext,
  name: string,
): Promise<string> {
  return findProfile(await definitionsOf(noProject), name).name;
}
