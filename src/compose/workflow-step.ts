// Validates and runs one step of a `Workflow`, with its condition, repetition and retries.

import { pause } from '../core/abort.js';
import { codeOf, messageOf, TenonError } from '../core/errors.js';
import type { Run } from '../core/run.js';
import { restoreValue, storeValue } from '../core/stored-value.js';
import { allOrAbort } from './branches.js';
import { assertCount, Composite } from './composite.js';
import type { WorkflowStep } from './workflow-types.js';

const FIELDS = ['id', 'execute', 'parallel', 'when', 'while', 'max', 'retries', 'retryDelayMs'];
const DEFAULT_MAX = 10;
const DEFAULT_DELAY_MS = 1_000;
const MAX_DELAY_MS = 60_000;

export type AnyStep = WorkflowStep<object>;

export function assertValid(steps: readonly AnyStep[]): void {
  for (const [index, step] of steps.entries()) {
    const { id, execute, parallel, max = 1, retries = 0 } = step;
    const refuse = (problem: string) => new TenonError('usage', `The step "${id}" ${problem}.`);
    if (typeof id !== 'string' || id === '') throw refuse('needs a text as its id');
    if (steps.findIndex((it) => it.id === id) < index) throw refuse('has the id of another');
    const unknown = Object.keys(step).find((key) => !FIELDS.includes(key));
    if (unknown) throw refuse(`has the field "${unknown}". Its fields are ${FIELDS.join(', ')}`);
    if (!execute === !parallel) throw refuse('needs either execute or parallel');
    assertCount(`The max of "${id}"`, max, 1);
    assertCount(`The retries of "${id}"`, retries, 0);
    if (parallel) assertValid(parallel);
  }
}

/** Runs a workflow step as a child of `run`, and returns the data to merge into the context. */
export async function runStep(
  step: AnyStep,
  context: object,
  run: Run,
  signal?: AbortSignal,
): Promise<object> {
  const { id, when } = step;
  // The condition runs as a step, so that a resumed run reuses its result.
  if (when && !(await run.step(`${id}?`, when, context, { signal }))) return {};
  if (!step.while) return runWithRetries(step, id, context, run, signal);
  const rounds = new Composite(id, {}, (start: object, stepRun) => repeat(step, start, stepRun));
  return run.step(id, rounds, context, { signal });
}

async function repeat(step: AnyStep, start: object, run: Run): Promise<object> {
  const { max = DEFAULT_MAX } = step;
  let data = {};
  for (let round = 1; ; round++) {
    const context: Record<string, unknown> = { ...start, ...data };
    if (!run.hasStep(String(round)) && !(await step.while?.(context))) return data;
    if (round > max) throw new TenonError('limit', `Its condition still held after ${max} rounds.`);
    data = { ...data, ...(await runWithRetries(step, String(round), context, run)) };
  }
}

async function runWithRetries(
  step: AnyStep,
  id: string,
  context: object,
  run: Run,
  signal?: AbortSignal,
): Promise<object> {
  const { retries = 0, retryDelayMs = DEFAULT_DELAY_MS } = step;
  const work = new Composite(step.id, {}, (given: object, stepRun) =>
    executeStep(step, given, stepRun),
  );
  for (let failures = 0; ; failures++) {
    try {
      return await run.step(id, work, await copyOf(context), { signal });
    } catch (error) {
      if (failures === retries || ['stopped', 'usage'].includes(codeOf(error))) throw error;
      run.assertMayContinue();
      const delay = Math.min(retryDelayMs * 2 ** failures, MAX_DELAY_MS);
      const stopped = AbortSignal.any([signal ?? run.signal, run.signal]);
      // If the wait is aborted, the next attempt throws the stop.
      await pause(delay, stopped).catch(() => undefined);
    }
  }
}

/**
 * Copies the context through its stored form. A step's mutation of the context would be lost on
 * resume, so it must not survive in an uninterrupted run either.
 */
async function copyOf(context: object): Promise<object> {
  const stored = await storeValue(context);
  return stored.isLost ? { ...context } : ((await restoreValue(stored)) as object);
}

async function executeStep(step: AnyStep, context: object, run: Run): Promise<object> {
  if (step.parallel) {
    const starts = step.parallel.map(
      (it) => (signal: AbortSignal) => runStep(it, context, run, signal),
    );
    return mergeParallelData(await allOrAbort(starts));
  }
  const result = await step.execute(context, run);
  if (typeof result?.success !== 'boolean') {
    throw new TenonError('usage', 'It must return { success, data }.');
  }
  const { success, data = {}, error = 'It gave no reason.' } = result;
  if (!success) throw error instanceof Error ? error : new Error(messageOf(error));
  if (typeof data === 'object' && data !== null && !Array.isArray(data)) return data;
  throw new TenonError('usage', 'Its data must be an object, whose keys later steps can read.');
}

function mergeParallelData(all: readonly object[]): object {
  const keys = all.flatMap((data) => Object.keys(data));
  const shared = keys.find((key, index) => keys.indexOf(key) < index);
  if (shared === undefined) return Object.fromEntries(all.flatMap((data) => Object.entries(data)));
  throw new TenonError('usage', `Two parallel steps gave "${shared}". Give each its own key.`);
}
