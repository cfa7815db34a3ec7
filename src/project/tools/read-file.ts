import { isUtf8 } from 'node:buffer';
import * as z from 'zod';
import type { ToolResult } from '../../core/tool-result.js';
import { counted } from '../../core/wording.js';
import { type Content, plainContent } from '../../workspace/edit/content.js';
import { isNotebook, readContent } from '../../workspace/edit/read-content.js';
import { asFileError } from '../../workspace/files/file-error.js';
import { asImage } from '../../workspace/files/image.js';
import {
  countLines,
  isCut,
  numberLines,
  type Page,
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
import { fitImage, type Image } from '../../workspace/images/fit-image.js';
import { type Place, showPath } from '../../workspace/paths.js';
import { isPdf } from '../../workspace/pdf/read-pdf.js';
import type { FileVersions } from '../file-versions.js';
import { type ProjectTool, projectTool } from '../project-tool.js';
import { plainArgument } from './arguments.js';
import { pdfResult } from './pdf-result.js';
import { summarised } from './results.js';

/** How many of a notebook's images one read shows. */
const MAX_IMAGES = 6;

interface Request {
  path: string;
  /** The path as the model sees it. */
  name: string;
  first: number;
  limit?: number;
}

export function readFileTool(place: Place, versions: FileVersions): ProjectTool {
  return projectTool({
    name: 'read_file',
    description:
      'Read a text file (up to 2000 lines at a time), image, PDF or notebook. ' +
      'Each line starts with its number and "|", which are not part of the file.',
    inputSchema: z.object({
      path: plainArgument,
      offset: z.coerce.number().int().min(0).optional().describe('First line or PDF page, from 1'),
      limit: z.coerce.number().int().min(1).optional().describe('How many'),
    }),
    display: { kind: 'read', title: 'Read', subject: ['path'], locations: ['path'] },
    readOnly: true,
    access: ({ path }) => [{ kind: 'read', path }],
    async execute({ path: given, offset, limit }, { signal, pathOf }) {
      const path = pathOf(given);
      const request = { path, name: showPath(place, path), first: offset || 1, limit };
      if (isNotebook(path)) return contentResult(await readContent(path), request, versions);
      const isHuge = statFile(path).size > MAX_WHOLE_BYTES;
      const file = readStart(path, isHuge ? MEGABYTE : MAX_WHOLE_BYTES);
      if (isPdf(path, file.bytes)) return pdfResult(path, request, signal);
      const image = isText(file.bytes) ? undefined : await asImage(path, file);
      if (image) return imageResult(request.name, image);
      requireText(path, file);
      if (!isHuge) return contentResult(plainContent(file.bytes), request, versions);
      const page = await readPage(streamFile(path, signal), request.first, limit);
      return pageResult(page, request, formatSize(file.size));
    },
  });
}

async function contentResult(
  { text, images = [], note }: Content,
  request: Request,
  versions: FileVersions,
): Promise<ToolResult> {
  const { path, first, limit } = request;
  const page = await readPage([text], first, limit);
  const last = first + page.lines.length - 1;
  const inPage = images.filter(({ line }) => line >= first && line <= last);
  const unshown = inPage[MAX_IMAGES];
  const result = pageResult(
    page,
    request,
    text.length > 0 ? counted(countLines(text), 'line') : undefined,
    [
      !isUtf8(text) && '[The file is not UTF-8: \ufffd marks unreadable bytes.]',
      note && `[${note}]`,
      unshown &&
        `[The first ${MAX_IMAGES} images follow. For more, read from offset ${unshown.line}.]`,
    ],
  );
  for (const { line, data } of inPage.slice(0, MAX_IMAGES)) {
    result.content.push(...(await embeddedImage(`The image of line ${line}`, data)));
  }
  const cut = page.lines.findIndex(isCut);
  const lastWhole = cut < 0 ? last : first + cut - 1;
  return { ...result, memo: versions.record(path, text, [first, lastWhole]) };
}

/** `extent` says how long the file is, unless it is empty. */
function pageResult(
  { lines, hasMore }: Page,
  { name, first }: Request,
  extent: string | undefined,
  notes: (string | false | undefined)[] = [],
): ToolResult {
  if (lines.length === 0 && extent) {
    throw new Error(`offset ${first} is past the end of ${name} (${extent}).`);
  }
  const last = first + lines.length - 1;
  const text = [
    numberLines(lines, first) || '[The file is empty.]',
    hasMore && `[Lines ${first}-${last} of ${extent}. Continue with offset ${last + 1}.]`,
    ...notes,
  ];
  return summarised(text.filter(Boolean).join('\n'), counted(lines.length, 'line'));
}

/** An image that cannot be shown does not keep the rest of a notebook from being read. */
async function embeddedImage(name: string, base64: string): Promise<ToolResult['content']> {
  const image = await fitImage(name, Buffer.from(base64, 'base64')).catch(
    (error) => asFileError(error)?.problem ?? Promise.reject(error),
  );
  if (typeof image === 'object') return imageResult(name, image).content;
  return [{ type: 'text', text: `${name} ${image ?? 'is not a valid image'}.` }];
}

function imageResult(name: string, { parts, width, height }: Image): ToolResult {
  const summary = `${width}x${height} image`;
  return {
    content: [{ type: 'text', text: `${name}: ${summary}` }, ...parts],
    display: { summary },
  };
}
