import * as z from 'zod';
import { createSubAgent } from '../coder/coder.js';
import { history } from '../coder/processors/history.js';
import { preview } from '../core/clip.js';
import { newId } from '../core/ids.js';
import type { Run } from '../core/run.js';
import { ActionBlockBase } from './action-block-base.js';
import { HOST_CONFIG } from './host/config.js';
import { HostContext } from './host/context.js';
import type { AnyActionBlock, Job } from './host/host.js';
import { hostLlm } from './host/llm.js';
import { hostMemory } from './host/memory.js';
import { numberedItems } from './numbered-items.js';

const MAX_STEPS = 60;

const PLANNER =
  'Answer with a plan as one numbered list, and no other. Each step goes to an agent of its own, ' +
  'in order, so make it a whole piece of work, and name its files.';

/** This is a stored format. */
const storedPlan = z.object({ task: z.string(), steps: z.array(z.string()) });

const createPlan = new ActionBlockBase({
  name: 'create-plan-for-given-task',
  description: 'Studies the project, stores a plan for the task, and gives its planId and steps',
  inputSchema: z.object({ task: z.string().trim().min(1) }),
  timeoutMs: 1_800_000,
  readOnly: true,
  async execute({ task }, run) {
    const reply = await draft(task, run);
    const steps = numberedItems(reply);
    if (steps.length === 0)
      throw new Error(`The model gave no plan. It said: ${preview(reply, 500)}`);
    const planId = await run.step('id', newId, undefined);
    await hostMemory(new HostContext(run)).set(`plan:${planId}`, { task, steps });
    return { planId, steps };
  },
});

const createJobs = new ActionBlockBase({
  name: 'create-jobs-from-plan',
  description: 'Turns a stored plan into jobs, in order. The task of each is ready for delegate',
  inputSchema: z.object({ planId: z.string().min(1) }),
  readOnly: true,
  async execute({ planId }, run): Promise<{ jobs: Job[] }> {
    const { data: plan } = storedPlan.safeParse(
      await hostMemory(new HostContext(run)).get(`plan:${planId}`),
    );
    if (!plan) throw new Error(`There is no plan ${planId}. ${createPlan.name} makes one.`);
    const outline = plan.steps.map((step, n) => `${n + 1}. ${preview(step, 300)}`).join('\n');
    const jobs = plan.steps.map((step, n) => ({
      id: n + 1,
      title: preview(step.split('\n')[0]?.replaceAll('**', '') ?? '', 80),
      task: [
        `Do step ${n + 1} of a plan, and no other. Any steps before it are done.\n${step}`,
        `The plan is for this task:\n${plan.task}`,
        `All its steps:\n${outline}`,
      ].join('\n\n'),
    }));
    return { jobs };
  },
});

export const PLAN_BLOCKS: readonly AnyActionBlock[] = [createPlan, createJobs];

function draft(task: string, run: Run): Promise<string> {
  // The user's later messages are not for the planner.
  run.events.keepMessages();
  const project = HOST_CONFIG.get(run)?.project;
  if (!project) return hostLlm(new HostContext(run)).generate(task, { system: PLANNER });
  const processors = [history({ turns: 0 })];
  const planner = createSubAgent(
    { project, mode: 'plan', maxSteps: MAX_STEPS, processors },
    PLANNER,
  );
  return run.step('planner', planner, task);
}
