import * as z from 'zod';
import type { Processor } from '../core/processor.js';
import type { Project, ProjectDescription } from '../core/project.js';
import type { Store } from '../core/store.js';
import { type Tool, tool } from '../core/tool.js';
import { describeProjectOnce } from './project-description.js';

const PIN = 'work-context';
const MAX_CHARACTERS = 8_000;

/** The input of `set_work_context`. This is also a stored format. */
const schema = z.object({
  goal: z.string(),
  notes: z.string().optional().describe('Progress, decisions, next steps'),
  files: z.array(z.string()).optional(),
  status: z.string().optional(),
});

type Saved = z.infer<typeof schema>;

type Branch = Pick<ProjectDescription, 'root' | 'git'>;

/**
 * Shows the model the goal and progress that any thread has saved for this branch of the project,
 * and adds the tools for them.
 */
export function workContext(project: Project): Processor {
  return {
    name: PIN,
    async start({ tools }, run) {
      const key = keyOf(await describeProjectOnce(project, run));
      const saved = await load(run.store, key);
      if (saved) await run.pin(PIN, describe(saved));
      else await run.unpin(PIN, 'The work context shown earlier belongs to another branch.');
      return { tools: [...tools, ...toolsFor(key)] };
    },
  };
}

export async function savedGoal(store: Store, branch: Branch): Promise<string | undefined> {
  return (await load(store, keyOf(branch)))?.goal;
}

function keyOf({ root, git }: Branch): string {
  return JSON.stringify([PIN, root, git?.branch ?? null]);
}

async function load(store: Store, key: string): Promise<Saved | undefined> {
  return schema.optional().parse(await store.recall(key));
}

/**
 * Later threads rely on the saved context, so `set_work_context` is not available to read-only
 * agents.
 */
function toolsFor(key: string): Tool[] {
  const set = tool({
    name: 'set_work_context',
    description:
      'Save the goal and progress for later conversations on this branch. Replaces what was saved.',
    inputSchema: schema,
    display: { kind: 'think', title: 'Goal', subject: ['goal'] },
    async execute(saved, { run }) {
      const text = describe(saved);
      if (text.length > MAX_CHARACTERS) {
        throw new Error(`Nothing was saved. Shorten it to ${MAX_CHARACTERS} characters.`);
      }
      await run.store.remember(key, saved);
      await run.pin(PIN, text, { quiet: true });
      return 'Saved.';
    },
  });
  const get = tool({
    name: 'get_work_context',
    description: 'Read the saved goal and progress.',
    inputSchema: z.object({}),
    display: { kind: 'think', title: 'Recall the goal' },
    readOnly: true,
    async execute(_input, { run }) {
      const saved = await load(run.store, key);
      return saved ? describe(saved) : 'No work context is saved for this branch.';
    },
  });
  return [set, get];
}

function describe({ goal, notes, files, status }: Saved): string {
  return [
    'The saved work context for this branch. It is background, not a request.',
    `Goal: ${goal}`,
    status && `Status: ${status}`,
    notes && `Notes: ${notes}`,
    files?.length && `Files: ${files.join(', ')}`,
  ]
    .filter(Boolean)
    .join('\n');
}
