import { TenonError } from '../../core/errors.js';
import type { Runnable } from '../../core/processable.js';
import { nameOf } from '../../core/steps.js';
import type { HostContext } from './context.js';
import type { HostChildren } from './host.js';

type Child = string | Runnable<never, unknown>;

export function hostChildren(context: HostContext): HostChildren {
  const { children, taskSeq } = context.own;
  let count = 0;
  function workOf(agent: Child): Runnable<unknown, never> {
    const work = typeof agent === 'string' ? context.config.childNamed?.(agent) : agent;
    if (work) return work as Runnable<unknown, never>;
    throw new TenonError('usage', `This host has no agent "${agent}". Give the agent itself.`);
  }
  return {
    async run(agent: Child, input: unknown) {
      const work = workOf(agent);
      return context.once({ name: nameOf(work), key: input }, work, input);
    },
    start(agent: Child, input: unknown, id?: string) {
      const work = workOf(agent);
      // `taskSeq` keeps ids unique across messages. A reused id would continue that child's
      // transcript.
      return children.start(work, input, id ?? `${nameOf(work)}-${taskSeq}.${++count}`);
    },
    get running() {
      return children.running;
    },
    stop: () => children.stop(),
  };
}
