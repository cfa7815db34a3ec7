import { isUtf8 } from 'node:buffer';
import * as z from 'zod';
import type { ToolResult } from '../../core/tool-result.js';
import { counted } from '../../core/wording.js';
import { asImage, type Image } from '../../workspace/files/image.js';
import {
  countLines,
  isCut,
  numberLines,
  readPage,
  streamFile,
} from '../../workspace/files/page.js';
import {
  formatSize,
  isText,
  MAX_WHOLE_BYTES,
  MEGABYTE,
  readStart,
  requireText,
  statFile,
} from '../../workspace/files/read.js';
import { type Place, showPath } from '../../workspace/paths.js';
import type { FileVersions } from '../file-versions.js';
import { type ProjectTool, projectTool } from '../project-tool.js';
import { plainArgument } from './arguments.js';
import { summarised } from './results.js';

export function readFileTool(place: Place, versions: FileVersions): ProjectTool {
  return projectTool({
    name: 'read_file',
    description:
      'Read a text file (up to 2000 lines at a time) or view an image. ' +
      'Each line starts with its number and "|", which are not part of the file.',
    inputSchema: z.object({
      path: plainArgument,
      offset: z.coerce.number().int().min(0).optional().describe('First line, from 1'),
      limit: z.coerce.number().int().min(1).optional().describe('Number of lines'),
    }),
    display: { kind: 'read', title: 'Read', subject: ['path'], locations: ['path'] },
    readOnly: true,
    access: ({ path }) => [{ kind: 'read', path }],
    async execute({ path: given, offset, limit }, { signal, pathOf }) {
      const path = pathOf(given);
      const isHuge = statFile(path).size > MAX_WHOLE_BYTES;
      const file = readStart(path, isHuge ? MEGABYTE : MAX_WHOLE_BYTES);
      const image = isText(file.bytes) ? undefined : await asImage(path, file);
      if (image) return imageResult(showPath(place, path), image);
      requireText(path, file);

      const first = offset || 1;
      const page = await readPage(isHuge ? streamFile(path, signal) : [file.bytes], first, limit);
      const extent = isHuge ? formatSize(file.size) : counted(countLines(file.bytes), 'line');
      if (page.lines.length === 0 && file.size > 0) {
        throw new Error(`offset ${first} is past the end of ${showPath(place, path)} (${extent}).`);
      }
      const last = first + page.lines.length - 1;
      const text = [
        numberLines(page.lines, first) || '[The file is empty.]',
        page.hasMore && `[Lines ${first}-${last} of ${extent}. Continue with offset ${last + 1}.]`,
        !isHuge && !isUtf8(file.bytes) && '[The file is not UTF-8: \ufffd marks unreadable bytes.]',
      ];
      const result = summarised(
        text.filter(Boolean).join('\n'),
        counted(page.lines.length, 'line'),
      );

      if (isHuge) return result;
      const cut = page.lines.findIndex(isCut);
      const lastWhole = cut < 0 ? last : first + cut - 1;
      return { ...result, memo: versions.record(path, file.bytes, [first, lastWhole]) };
    },
  });
}

function imageResult(name: string, { parts, width, height }: Image): ToolResult {
  const summary = `${width}x${height} image`;
  return {
    content: [{ type: 'text', text: `${name}: ${summary}` }, ...parts],
    display: { summary },
  };
}
