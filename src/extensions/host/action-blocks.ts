import { messageOf, TenonError } from '../../core/errors.js';
import type { Processable } from '../../core/processable.js';
import { toJsonSchema } from '../../core/schema.js';
import { PLAN_BLOCKS } from '../plan-blocks.js';
import type { HostConfig } from './config.js';
import type { HostContext } from './context.js';
import type {
  ActionBlockInfo,
  ActionBlockResult,
  AnyActionBlock,
  HostActionBlocks,
} from './host.js';

/** The user's action blocks, then the built-in ones. Of two with the same name, the first wins. */
export async function allBlocks(config: HostConfig): Promise<AnyActionBlock[]> {
  const all = [...((await config.blocks?.()) ?? []), ...PLAN_BLOCKS];
  return all.filter(({ name }, n) => all.findIndex((it) => it.name === name) === n);
}

export async function blockNamed(config: HostConfig, name: string): Promise<AnyActionBlock> {
  const blocks = await allBlocks(config);
  const block = blocks.find((it) => it.name === name);
  if (block) return block;
  const names = blocks.map((it) => it.name).join(', ');
  throw new TenonError('usage', `There is no action block "${name}". There are: ${names}.`);
}

export function infoOf({ name, description = '', inputSchema }: AnyActionBlock): ActionBlockInfo {
  return { name, description, inputSchema: toJsonSchema(inputSchema) };
}

export function hostActionBlocks(context: HostContext): HostActionBlocks {
  async function start(
    given: string | Processable<never, unknown>,
    params: unknown = {},
  ): Promise<ActionBlockResult<never>> {
    try {
      const block = typeof given === 'string' ? await blockNamed(context.config, given) : given;
      const result = await context.once({ name: block.name, key: params }, block, params as never);
      return { success: true, result: result as never };
    } catch (error) {
      context.run.signal.throwIfAborted();
      return { success: false, error: messageOf(error) };
    }
  }
  return { start, list: async () => (await allBlocks(context.config)).map(infoOf) };
}
