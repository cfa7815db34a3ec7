import { Agent, defineAgent, type Host, Workflow } from 'tenon';
import * as z from 'zod';

/** Level 3: a workflow of the two action blocks that Tenon ships. */
function planning({ actionBlocks }: Host) {
  return new Workflow({
    name: 'planning',
    inputSchema: z.object({ task: z.string() }),
    steps: [
      {
        id: 'plan',
        async execute({ task }) {
          const plan = await actionBlocks.start('create-plan-for-given-task', { task });
          if (!plan.success) throw new Error(plan.error);
          return { success: true, data: { planId: plan.result.planId } };
        },
      },
      {
        id: 'jobs',
        async execute({ planId }) {
          const jobs = await actionBlocks.start('create-jobs-from-plan', { planId });
          if (!jobs.success) throw new Error(jobs.error);
          return { success: true, data: jobs.result };
        },
      },
    ],
  });
}

export default defineAgent({
  async onMessage({ text }, host) {
    const { jobs, planId } = await planning(host).process({ task: text });

    // Level 1: direct calls. With nobody there to answer, it goes on.
    await host.chat.send(jobs.map(({ id, title }) => `${id}. ${title}`).join('\n'));
    const answer = await host.chat.ask('Build it?', { choices: ['Yes', 'No'] });
    if (answer === 'No') return `Nothing was built. The plan is ${planId}.`;

    const reports: string[] = [];
    for (const job of jobs) reports.push(await host.children.run('agent', job.task));
    await host.memory.set('builder:last-plan', planId);

    // Level 3 again: an agent that joins this thread, on the model of a role.
    const writer = Agent.create({
      name: 'writer',
      goal: 'Sum up these reports for the user, in a few lines',
      model: host.llm.model('summaries'),
    });
    return writer.process({ reports, changed: (await host.git.status()).files });
  },
});
