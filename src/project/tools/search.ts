import { basename, dirname } from 'node:path';
import * as z from 'zod';
import { counted } from '../../core/wording.js';
import { readStart, requireText, SNIFFED_BYTES } from '../../workspace/files/read.js';
import { isFolder, showPath } from '../../workspace/paths.js';
import {
  type Found,
  findFiles,
  findLines,
  type MatchingLine,
  type SearchScope,
} from '../../workspace/ripgrep.js';
import { isPrivate, type ProjectEnvironment } from '../environment.js';
import { isUnsearchable, SUSPECT_NAMES } from '../gate/secrets.js';
import { type ProjectTool, projectTool } from '../project-tool.js';
import { plainArgument } from './arguments.js';
import { globFilter } from './glob-filter.js';
import { listed, summarised, withheldNote } from './results.js';

const MAX_MATCHES = 200;

type Findings = Found<MatchingLine> & { withheld: string[] };

export function searchTool(environment: ProjectEnvironment): ProjectTool {
  const { place, env } = environment;
  const isWithheld = (path: string) => isPrivate(environment, path, isUnsearchable);

  async function searchFolder(
    pattern: string,
    scope: SearchScope,
    glob?: string,
  ): Promise<Findings> {
    const { names, accepts } = await globFilter(place, scope.folder, glob);
    // Secret files are named whether or not they match, or guesses would reveal their content.
    const [{ items, ...limits }, secrets] = await Promise.all([
      findLines(pattern, { ...scope, names }),
      findFiles({ ...scope, names: SUSPECT_NAMES }),
    ]);
    const paths = [...new Set(items.map(({ path }) => path))];
    const shown = new Set(paths.filter((path) => accepts(path) && !isWithheld(path)));
    return {
      items: items.filter(({ path }) => shown.has(path)),
      ...limits,
      withheld: secrets.items.filter((path) => accepts(path) && isWithheld(path)),
    };
  }

  return projectTool({
    name: 'search',
    description:
      'Find lines that match a regular expression (ripgrep syntax; start with (?i) to ignore ' +
      'case). Gives path:line:text. Skips ignored and binary files.',
    inputSchema: z.object({
      pattern: plainArgument.refine((pattern) => pattern !== '', 'must not be empty'),
      path: plainArgument.optional().describe('File or folder'),
      glob: plainArgument.optional().describe('Only such files, like *.{ts,tsx}'),
    }),
    display: { kind: 'search', title: 'Search', subject: ['pattern'] },
    readOnly: true,
    access: ({ path = '.' }) => [{ kind: 'read', path }],
    async execute({ pattern, path: given = '.', glob }, { signal, pathOf }) {
      const path = pathOf(given);
      const found = isFolder(path)
        ? await searchFolder(pattern, { folder: path, env, signal }, glob)
        : await searchFile(pattern, path, { env, signal });

      const show = (match: MatchingLine) =>
        `${showPath(place, match.path)}:${match.line}:${match.text}`;
      const text = [
        listed(found, MAX_MATCHES, show).join('\n') || 'No matches.',
        withheldNote(found.withheld.map((file) => showPath(place, file))),
      ];
      const summary = counted(found.items.length, 'match', 'matches');
      return summarised(text.filter(Boolean).join('\n'), summary);
    },
  });
}

async function searchFile(
  pattern: string,
  path: string,
  run: Pick<SearchScope, 'env' | 'signal'>,
): Promise<Findings> {
  requireText(path, readStart(path, SNIFFED_BYTES));
  const found = await findLines(pattern, { ...run, folder: dirname(path), file: basename(path) });
  return { ...found, withheld: [] };
}
