// Imports the user's code agents and action blocks, and reports why one fails to load.

import { isAbsolute } from 'node:path';
import type { CodeAgent, Definitions } from '../../core/definitions.js';
import { codeOf, messageOf, TenonError } from '../../core/errors.js';
import type { Processable } from '../../core/processable.js';
import { isProcessable } from '../../core/tool-set.js';
import type { AgentInput } from '../../core/user-input.js';
import { defineAgent } from '../define-agent.js';
import type { AnyActionBlock } from '../host/host.js';

/** Returns a module's default export. The message of a failure has the file, line and cause. */
export type ImportCode = (entry: string) => Promise<unknown>;

export async function importAgent(
  { entry }: CodeAgent,
  importCode: ImportCode,
): Promise<Processable<AgentInput | undefined, unknown>> {
  const agent = await importCode(entry);
  if (isProcessable(agent)) {
    const work = agent as Processable<AgentInput | undefined, unknown>;
    if (Object(work).isConversation) return work;
    // A pipeline or a workflow does not read the inbox, so wrap it in a code agent that does.
    return defineAgent({ onMessage: ({ text }, { run }) => run.step(work.name, work, text) });
  }
  const problem = 'it must end with: export default defineAgent({ onMessage })';
  throw new TenonError('usage', `${entry}: ${problem}`);
}

/** Adds the file and line to an error whose stack passes through the agent's own code. */
export function withSourceLocation(error: unknown, { entry, profile }: CodeAgent): unknown {
  const folder = entry.replace(/(src\/)?[^/]+$/, '');
  let frame: string | undefined;
  for (let it = error, depth = 0; it instanceof Error && depth < 10; it = it.cause, depth++) {
    const own = it.stack
      ?.split('\n')
      .filter((line) => /^ +at /.test(line) && line.includes(folder));
    frame = own?.find((line) => !line.includes('/node_modules/')) ?? frame;
  }
  const [, file, line] = /^(.+):(\d+):\d+\)?$/.exec(frame?.split(folder)[1] ?? '') ?? [];
  if (!file || codeOf(error) !== 'failed') return error;
  const place = `${profile.file.replace(/[^/]+$/, '')}${file}, line ${line}`;
  return new TenonError('failed', `${messageOf(error)} (${place})`, { cause: error });
}

/** Imports each trusted code agent, and returns the error messages of those that fail. */
export async function problemsOfAgents(
  agents: readonly CodeAgent[],
  importCode: ImportCode,
): Promise<string[]> {
  const problems: string[] = [];
  for (const agent of agents.filter(({ profile }) => !profile.needsTrust)) {
    await importAgent(agent, importCode).catch((error) => problems.push(messageOf(error)));
  }
  return problems;
}

export async function importBlocks(
  modules: Definitions['actions'],
  importCode: ImportCode,
): Promise<{ blocks: AnyActionBlock[]; problems: string[] }> {
  const blocks: AnyActionBlock[] = [];
  const problems: string[] = [];
  const fileByName = new Map<string, string>();
  for (const { file, entry } of modules) {
    try {
      const block = await importCode(entry);
      if (!isBlock(block))
        throw new Error(`${file}: it must end with: export default defineActionBlock({ … })`);
      const first = fileByName.get(block.name);
      if (first === undefined) {
        fileByName.set(block.name, file);
        blocks.push(block);
      } else if (isAbsolute(first) === isAbsolute(file)) {
        // Only the user's own files have absolute paths here. A project's block may override a
        // user's block, but two blocks from the same source conflict.
        throw new Error(`${file}: ${first} has the name "${block.name}" too.`);
      }
    } catch (error) {
      problems.push(`Skipped ${messageOf(error)}`);
    }
  }
  return { blocks, problems };
}

function isBlock(value: unknown): value is AnyActionBlock {
  return isProcessable(value) && 'inputSchema' in value && value.inputSchema !== undefined;
}
