import { TenonError } from '../../core/errors.js';
import type { KeyedStep } from '../../core/keyed-steps.js';
import { isWithin } from '../../core/paths.js';
import type { Runnable } from '../../core/processable.js';
import type { Project } from '../../core/project.js';
import type { Run } from '../../core/run.js';
import { activeRun } from '../../core/run.js';
import { isStepError } from '../../core/steps.js';
import { HOST_CONFIG, type HostConfig } from './config.js';

/**
 * Shared by all parts of one `host`. Finds the run that a call belongs to, and records the call
 * there as a step. `own` is the run of the handler that received the `host`.
 */
export class HostContext {
  readonly config: HostConfig;

  constructor(readonly own: Run) {
    this.config = HOST_CONFIG.get(own) ?? {};
  }

  /**
   * The run to record a call in. If the handler uses its `host` inside a workflow step or a tool,
   * this is that nested run.
   */
  get run(): Run {
    const { run = this.own } = activeRun.get() ?? {};
    const isBelow = run.runId === this.own.runId && isWithin(run.path, this.own.path);
    return isBelow && (run.stopped.aborted || !run.ended.aborted) ? run : this.own;
  }

  get project(): Project {
    if (this.config.project) return this.config.project;
    throw new TenonError(
      'usage',
      'This host has no project. Give it one: withHost(work, { project }).',
    );
  }

  /**
   * Runs `work` as a keyed step, so that a resumed run reuses its result. Rethrows the error of
   * `work` unwrapped.
   */
  async once<In, Out>(step: KeyedStep, work: Runnable<In, Out>, input: In): Promise<Out> {
    try {
      return await this.run.once(
        { ...step, key: [activeRun.get()?.callId, step.key] },
        work,
        input,
      );
    } catch (error) {
      throw isStepError(error) ? error.cause : error;
    }
  }

  /** Like `once`, for a method of the `host` itself, such as `host.fs.read`. */
  call<Out>(name: string, key: unknown, work: (run: Run) => Promise<Out>): Promise<Out> {
    return this.once({ name, key, isCall: true }, (_input, run) => work(run), undefined);
  }
}
