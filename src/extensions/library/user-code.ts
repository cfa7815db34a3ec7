import type { CodeAgent, Definitions } from '../../core/definitions.js';
import { messageOf, TenonError } from '../../core/errors.js';
import type { Processable } from '../../core/processable.js';
import { isProcessable } from '../../core/tool-set.js';
import type { AgentInput } from '../../core/user-input.js';
import type { AnyActionBlock } from '../action-block.js';

/** Gives a module's default export. A failure's message has the file, the line and the cause. */
export type ImportCode = (entry: string) => Promise<unknown>;

export async function importAgent(
  { entry }: CodeAgent,
  importCode: ImportCode,
): Promise<Processable<AgentInput | undefined, unknown>> {
  const agent = await importCode(entry);
  if (isProcessable(agent)) return agent as Processable<AgentInput | undefined, unknown>;
  const problem = 'it must end with: export default defineAgent({ onMessage })';
  throw new TenonError('usage', `${entry}: ${problem}`);
}

export async function importBlocks(
  modules: Definitions['actions'],
  importCode: ImportCode,
): Promise<{ blocks: AnyActionBlock[]; problems: string[] }> {
  const blocks: AnyActionBlock[] = [];
  const problems: string[] = [];
  for (const { file, entry } of modules) {
    try {
      const block = await importCode(entry);
      if (isBlock(block)) blocks.push(block);
      else
        problems.push(`Skipped ${file}: it must end with: export default defineActionBlock({ … })`);
    } catch (error) {
      problems.push(`Skipped ${messageOf(error)}`);
    }
  }
  const isFirst = ({ name }: AnyActionBlock, n: number) =>
    blocks.findIndex((it) => it.name === name) === n;
  return { blocks: blocks.filter(isFirst), problems };
}

function isBlock(value: unknown): value is AnyActionBlock {
  return isProcessable(value) && 'inputSchema' in value && value.inputSchema !== undefined;
}
