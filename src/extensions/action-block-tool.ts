import * as z from 'zod';
import { describeProjectOnce } from '../coder/project-description.js';
import { mayUse } from '../coder/tool-limits.js';
import { preview } from '../core/clip.js';
import type { Processor } from '../core/processor.js';
import { type Tool, tool } from '../core/tool.js';
import { allBlocks, blockNamed, infoOf } from './host/action-blocks.js';
import { HOST_CONFIG } from './host/config.js';

const PIN = 'action-blocks';

export const actionBlockTool: Tool = tool({
  name: 'action_block',
  description:
    'Run an action block. Without a name, list them and their params. Two of them split a large ' +
    'task into jobs for delegate.',
  inputSchema: z.object({ name: z.string().optional(), params: z.looseObject({}).optional() }),
  display: { kind: 'other', title: 'Action block', subject: ['name'] },
  isStep: true,
  async execute({ name, params = {} }, { run, callId }) {
    const config = HOST_CONFIG.get(run) ?? {};
    if (!name) return (await allBlocks(config)).map(infoOf);
    const block = await blockNamed(config, name);
    const { project } = config;
    if (
      !block.readOnly &&
      (run.isReadOnly || (project && (await describeProjectOnce(project, run)).isReadOnly))
    ) {
      throw new Error(`${name} did not run: it may change something, and this mode cannot.`);
    }
    return run.step(`${name}-${callId}`, block, params as never);
  },
});

/** Tells the model of the user's own blocks. */
export const actionBlockNotice: Processor = {
  name: PIN,
  async start(_setup, run) {
    const blocks = mayUse(run, actionBlockTool) && (await HOST_CONFIG.get(run)?.blocks?.());
    if (!blocks || blocks.length === 0) return run.unpin(PIN, 'Those action blocks are gone.');
    const lines = blocks.map(infoOf).map(({ name, description, inputSchema }) => {
      return `- ${name}: ${preview(description, 300)} Params: ${JSON.stringify(inputSchema)}`;
    });
    return run.pin(PIN, [`For ${actionBlockTool.name}, the project has:`, ...lines].join('\n'));
  },
};
