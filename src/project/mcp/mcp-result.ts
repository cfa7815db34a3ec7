import { writeFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult } from '@modelcontextprotocol/client';
import { clipMiddle } from '../../core/clip.js';
import { type ImagePart, textContent } from '../../core/messages.js';
import type { ToolResult } from '../../core/tool-result.js';
import { asFileError } from '../../workspace/files/file-error.js';
import { fitImage } from '../../workspace/images/fit-image.js';
import { MAX_RESULT_CHARACTERS } from '../tools/results.js';

const MAX_IMAGES = 8;
/** Shorter data could occur in the text by chance. */
const SHORTEST_DATA = 40;

/** What a model gets of a server's result. All its text shares one budget, and the rest goes to a file. */
export async function toToolResult(
  { content = [], structuredContent, isError }: CallToolResult,
  spillFile: () => string,
): Promise<ToolResult> {
  const texts: string[] = [];
  const images: ImagePart[] = [];
  const binaries = new Set<string>();
  for (const part of content) {
    const inner = part.type === 'resource' ? part.resource : part;
    const data = 'data' in inner ? inner.data : 'blob' in inner ? inner.blob : undefined;
    if ('text' in inner) texts.push(inner.text);
    else if (part.type === 'resource_link') texts.push(`[${part.name}](${part.uri})`);
    else if (data !== undefined && !binaries.has(data)) {
      binaries.add(data);
      texts.push(...(await addImage(images, data, inner.mimeType)));
    }
  }
  const isSaid = structuredContent === undefined || repeats(structuredContent, texts);
  let text = [...texts, ...(isSaid ? [] : [JSON.stringify(structuredContent)])].join('\n');
  for (const data of binaries) {
    if (data.length >= SHORTEST_DATA) text = text.replaceAll(data, '[binary data]');
  }
  if (text.length > MAX_RESULT_CHARACTERS) {
    text = `${clipMiddle(text, MAX_RESULT_CHARACTERS)}\n${spill(text, spillFile)}`;
  }
  const isBlank = text.trim() === '';
  if (isBlank && images.length === 0)
    return { content: textContent('(no output)'), ...(isError && { isError }) };
  const parts = isBlank ? [] : textContent(text);
  return { content: [...parts, ...images], ...(isError && { isError }) };
}

/** Shrinks an image that is too large. Gives a note in place of anything that cannot be shown. */
async function addImage(images: ImagePart[], data: string, type = 'unknown'): Promise<string[]> {
  const bytes = Buffer.from(data, 'base64');
  if (images.length >= MAX_IMAGES)
    return [`[Left out: a result shows ${MAX_IMAGES} images at most.]`];
  try {
    const image = await fitImage('', bytes);
    if (!image) return [`[Left out: ${bytes.length} bytes of type ${type}, which is no image.]`];
    images.push(...image.parts);
    return [];
  } catch (error) {
    return [`[Left out an image: it ${asFileError(error)?.problem ?? 'cannot be read'}.]`];
  }
}

/** Servers are asked to give their structured result as text too. Many wrap their text instead. */
function repeats(structured: unknown, texts: readonly string[]): boolean {
  const [only, ...more] = Object.values(Object(structured));
  return texts.some((text) => {
    if (more.length === 0 && text === only) return true;
    try {
      return isDeepStrictEqual(JSON.parse(text), structured);
    } catch {
      return false;
    }
  });
}

function spill(text: string, spillFile: () => string): string {
  try {
    const file = spillFile();
    writeFileSync(file, text);
    return `[The whole result is in ${file}]`;
  } catch {
    return '[The whole result could not be saved.]';
  }
}
