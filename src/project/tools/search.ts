import { basename, dirname } from 'node:path';
import * as z from 'zod';
import { counted } from '../../core/wording.js';
import { readStart, requireText, SNIFFED_BYTES } from '../../workspace/files/read.js';
import { isFolder, showPath } from '../../workspace/paths.js';
import {
  findFiles,
  findLines,
  InvalidPattern,
  type Query,
  type SearchScope,
} from '../../workspace/ripgrep.js';
import { isPrivate, type ProjectEnvironment } from '../environment.js';
import { isUnsearchable, SUSPECT_NAMES } from '../gate/secrets.js';
import { type ProjectTool, projectTool } from '../project-tool.js';
import { plainArgument } from './arguments.js';
import { globFilter } from './glob-filter.js';
import { listed, summarised, withheldNote } from './results.js';
import { showLines } from './search-lines.js';
import { hintFor, queryFor, repairPattern } from './search-pattern.js';

const MAX_MATCHES = 200;
const MAX_FILES = 500;

/** Where one call searches. */
interface Target {
  scope: SearchScope;
  /** Whether the findings in this file may be shown. */
  shows(path: string): boolean;
  /** The secret files that are left out. */
  withheld(): Promise<string[]>;
}

interface Findings {
  rows: string[];
  summary: string;
  isEmpty: boolean;
}

export function searchTool(
  environment: ProjectEnvironment,
  mask: (text: string) => string,
): ProjectTool {
  const { place, env } = environment;
  const isWithheld = (path: string) => isPrivate(environment, path, isUnsearchable);

  async function folderTarget(scope: SearchScope, glob?: string): Promise<Target> {
    const { names, accepts } = await globFilter(place, scope.folder, glob);
    return {
      scope: { ...scope, names },
      shows: (path) => accepts(path) && !isWithheld(path),
      // Secret files are named whether or not they match, or guesses would reveal their content.
      async withheld() {
        const { items } = await findFiles({ ...scope, names: SUSPECT_NAMES });
        return items.filter((path) => accepts(path) && isWithheld(path));
      },
    };
  }

  async function matchingFiles({ scope, shows }: Target, query: Query): Promise<Findings> {
    const found = await findFiles(scope, query);
    const items = found.items.filter(shows);
    const rows = listed({ ...found, items }, MAX_FILES, (path) => showPath(place, path));
    return { rows, summary: counted(items.length, 'file'), isEmpty: items.length === 0 };
  }

  async function matchingLines(target: Target, query: Query, context: number): Promise<Findings> {
    const { items, truncated, hasGaps } = await findLines(target.scope, query, context);
    const shown = new Set([...new Set(items.map(({ path }) => path))].filter(target.shows));
    const lines = items.filter(({ path }) => shown.has(path));
    const total = lines.filter(({ match }) => match).length;
    const { rows, matches } = showLines(lines, { place, context, maxMatches: MAX_MATCHES, mask });
    if (truncated || rows.length < lines.length) {
      const remedy = context > 0 ? 'path, glob or less context' : 'path or glob';
      const count = `${matches} of ${truncated ? 'over ' : ''}${total}`;
      rows.push(`[The first ${count}. Narrow it with ${remedy}, or set files_only.]`);
    }
    if (hasGaps) rows.push('[Some files or folders could not be opened.]');
    return {
      rows,
      summary: counted(total, 'match', 'matches'),
      isEmpty: total === 0 && !truncated,
    };
  }

  return projectTool({
    name: 'search',
    description:
      'Find lines that match a regular expression, with ripgrep. Skips ignored and binary files.',
    inputSchema: z.object({
      pattern: plainArgument.refine((pattern) => pattern !== '', 'must not be empty'),
      path: plainArgument.optional(),
      glob: plainArgument.optional().describe('Like *.{ts,tsx}'),
      context: z.int().min(0).optional().describe('Lines around a match'),
      ignore_case: z.boolean().optional(),
      files_only: z.boolean().optional(),
    }),
    display: { kind: 'search', title: 'Search', subject: ['pattern'] },
    readOnly: true,
    access: ({ path = '.' }) => [{ kind: 'read', path }],
    async execute(input, { signal, pathOf }) {
      const { pattern, glob, context = 0, ignore_case, files_only } = input;
      const path = pathOf(input.path ?? '.');
      const target = isFolder(path)
        ? await folderTarget({ folder: path, env, signal }, glob)
        : fileTarget(path, { env, signal });
      const find = (regex: string) => {
        const query = { ...queryFor(regex), ignoresCase: ignore_case };
        return files_only ? matchingFiles(target, query) : matchingLines(target, query, context);
      };
      const [{ rows, summary, isEmpty }, withheld] = await Promise.all([
        findRepairing(pattern, find),
        target.withheld(),
      ]);
      const text = [
        isEmpty && `No matches. ${hintFor(pattern)}`.trim(),
        ...rows,
        withheldNote(withheld.map((file) => showPath(place, file))),
      ];
      return summarised(text.filter(Boolean).join('\n'), summary);
    },
  });
}

function fileTarget(path: string, run: Pick<SearchScope, 'env' | 'signal'>): Target {
  requireText(path, readStart(path, SNIFFED_BYTES));
  const scope = { ...run, folder: dirname(path), file: basename(path) };
  return { scope, shows: () => true, withheld: async () => [] };
}

async function findRepairing(
  pattern: string,
  find: (regex: string) => Promise<Findings>,
): Promise<Findings> {
  try {
    return await find(pattern);
  } catch (error) {
    const repaired = error instanceof InvalidPattern && repairPattern(pattern);
    if (!repaired) throw error;
    const found = await find(repaired);
    const note = `[The pattern is not a valid regular expression, so this is for: ${repaired}]`;
    return { ...found, rows: [...found.rows, note] };
  }
}
