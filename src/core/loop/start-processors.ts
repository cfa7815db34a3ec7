import type { RunSetup } from '../processor.js';
import type { Run } from '../run.js';
import { assertDistinct } from '../tool-set.js';
import type { LoopSetup } from './loop-setup.js';

const setups = new WeakMap<Run, RunSetup>();

/** Lets the processors shape the system prompt and the tools of one run. */
export async function startProcessors(setup: LoopSetup, run: Run): Promise<RunSetup> {
  const { model, processors } = setup;
  let { system, tools } = setup;
  for (const processor of processors) {
    const changes = await processor.start?.({ system, tools, model }, run);
    system = changes?.system ?? system;
    tools = changes?.tools ?? tools;
  }
  for (const processor of processors) {
    tools = processor.arrangeTools?.({ system, tools, model }, run) ?? tools;
  }
  assertDistinct(tools);
  setups.set(run, { system, tools });
  return { system, tools };
}

/** Returns `undefined` if the run's processors were never started. */
export function toolsOf(run: Run): RunSetup['tools'] | undefined {
  return setups.get(run)?.tools;
}
