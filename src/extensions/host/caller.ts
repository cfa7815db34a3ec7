import { ambient } from '../../core/ambient.js';
import { TenonError } from '../../core/errors.js';
import type { KeyedStep } from '../../core/keyed-steps.js';
import { isWithin } from '../../core/paths.js';
import type { Project } from '../../core/project.js';
import type { Run } from '../../core/run.js';
import { isStepError, type Runnable } from '../../core/steps.js';
import { HOST_SETTING, type HostSetting } from './setting.js';

/** The code that a `host` was given to, and the place in the run that it calls from. */
export class Caller {
  readonly setting: HostSetting;

  constructor(readonly own: Run) {
    this.setting = HOST_SETTING.get(own) ?? {};
  }

  /** A handler's `host` may be used in a workflow's step, or in a tool. The call then belongs there. */
  get run(): Run {
    const { run = this.own } = ambient() ?? {};
    const isBelow = run.runId === this.own.runId && isWithin(run.path, this.own.path);
    return isBelow && (run.stopped.aborted || !run.ended.aborted) ? run : this.own;
  }

  get project(): Project {
    if (this.setting.project) return this.setting.project;
    throw new TenonError(
      'usage',
      'This host has no project. Give it one: withHost(work, { project }).',
    );
  }

  /** Does `work` as a step, so that a resumed run gets its result again. Throws what `work` threw. */
  async once<In, Out>(step: KeyedStep, work: Runnable<In, Out>, input: In): Promise<Out> {
    try {
      return await this.run.once({ ...step, key: [ambient()?.callId, step.key] }, work, input);
    } catch (error) {
      throw isStepError(error) ? error.cause : error;
    }
  }

  /** The same, for one of the host's own calls. */
  call<Out>(name: string, key: unknown, work: (run: Run) => Promise<Out>): Promise<Out> {
    return this.once({ name, key, isCall: true }, (_input, run) => work(run), undefined);
  }
}
