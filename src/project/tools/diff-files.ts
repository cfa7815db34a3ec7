import * as z from 'zod';
import { clipMiddle } from '../../core/clip.js';
import { unifiedDiff } from '../../workspace/diff.js';
import { plainText, readTextFile } from '../../workspace/files/read.js';
import { type Place, realPath, showPath } from '../../workspace/paths.js';
import { type ProjectTool, projectTool } from '../project-tool.js';
import { pathArgument } from './arguments.js';
import { diffSummary, MAX_RESULT_CHARACTERS, summarised } from './results.js';

export function diffFilesTool(place: Place): ProjectTool {
  function load(given: string) {
    const path = realPath(place.cwd, given);
    const bytes = readTextFile(path);
    return { name: showPath(place, path), text: plainText(bytes), bytes };
  }

  return projectTool({
    name: 'diff_files',
    description: 'Show a unified diff from the text file at path a to the one at path b.',
    inputSchema: z.object({ a: pathArgument, b: pathArgument }),
    readOnly: true,
    access: ({ a, b }) => [a, b].map((path) => ({ kind: 'read', path })),
    async execute(paths) {
      const [a, b] = [load(paths.a), load(paths.b)];
      if (a.bytes.equals(b.bytes)) return summarised('The files are identical.', 'identical');
      const diff = await unifiedDiff(a, b);
      const text =
        clipMiddle(diff.text, MAX_RESULT_CHARACTERS) ||
        'The files differ only in line endings, a byte order mark, or bytes that are not UTF-8.';
      return summarised(text, diffSummary(diff));
    },
  });
}
