import { WHY_NONE } from '../../core/checks.js';
import type { Definitions } from '../../core/definitions.js';
import type { Project } from '../../core/project.js';
import { errorResult } from '../../core/tool-result.js';
import { readDefinitions } from '../../project/definitions/definitions.js';
import type { Personal } from '../personal.js';

const NONE =
  'This thread has no project: there are no files to read or change, and no commands to run.';

/** For a thread with no files at all. Its agents are the built-in ones, and the Markdown ones in `home`. */
export function noProject(home: string, personal?: Personal): Project {
  return {
    describe: async () => ({
      root: '(none)',
      cwd: '(none)',
      platform: 'a server',
      stacks: [],
      entries: [],
      instructions: [{ path: 'Tenon', text: `${NONE} Answer from what you know and are told.` }],
      tools: [],
      warnings: [],
    }),
    async definitions(): Promise<Definitions> {
      if (personal) return { ...(await personal.definitions()), skills: [] };
      const { markdownAgents } = await readDefinitions({ root: home, home }, false);
      return { markdownAgents, codeAgents: [], actions: [], skills: [], problems: [] };
    },
    call: async () => errorResult(NONE),
    notices: async () => [],
    whenJobEnds: async () => false,
    release: async () => undefined,
    checks: async () => ({
      checks: [],
      reason: WHY_NONE.unchanged,
      changedTests: [],
      changedCommands: [],
    }),
    undo: async () => undefined,
  };
}
