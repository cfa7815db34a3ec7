import * as z from 'zod';
import { clipMiddle } from '../../core/clip.js';
import { unifiedDiff } from '../../workspace/diff.js';
import { plainText, readTextFile } from '../../workspace/files/read.js';
import { type Place, showPath } from '../../workspace/paths.js';
import { type ProjectTool, projectTool } from '../project-tool.js';
import { plainArgument } from './arguments.js';
import { diffSummary, MAX_RESULT_CHARACTERS, summarised } from './results.js';

export function diffFilesTool(place: Place): ProjectTool {
  function load(path: string) {
    const bytes = readTextFile(path);
    return { name: showPath(place, path), text: plainText(bytes), bytes };
  }

  return projectTool({
    name: 'diff_files',
    description: 'Show a unified diff from the text file at path a to the one at path b.',
    inputSchema: z.object({ a: plainArgument, b: plainArgument }),
    display: { kind: 'other', title: 'Compare', subject: ['a'], locations: ['a', 'b'] },
    readOnly: true,
    access: ({ a, b }) => [a, b].map((path) => ({ kind: 'read', path })),
    async execute(paths, { pathOf }) {
      const [a, b] = [load(pathOf(paths.a)), load(pathOf(paths.b))];
      if (a.bytes.equals(b.bytes)) return summarised('The files are identical.', 'identical');
      const diff = await unifiedDiff(a, b);
      const text =
        clipMiddle(diff.text, MAX_RESULT_CHARACTERS) ||
        'The files differ only in line endings, a byte order mark, or bytes that are not UTF-8.';
      return summarised(text, diffSummary(diff));
    },
  });
}
