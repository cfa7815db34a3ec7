import * as z from 'zod';
import { clipMiddle } from '../../core/clip.js';
import { textContent } from '../../core/messages.js';
import { counted, someOf } from '../../core/wording.js';
import type { Content, Revision } from '../../workspace/edit/content.js';
import { readContentIfPresent } from '../../workspace/edit/read-content.js';
import { statIfPresent } from '../../workspace/files/folders.js';
import { countLines } from '../../workspace/files/page.js';
import { queueChange, saveFile } from '../../workspace/files/write.js';
import { type Place, showPath } from '../../workspace/paths.js';
import type { FileVersions } from '../file-versions.js';
import { isSecretFile } from '../gate/secrets.js';
import { type ProjectTool, projectTool } from '../project-tool.js';
import { plainArgument } from './arguments.js';
import { changeDisplay, diffVersions } from './results.js';

const MAX_SHOWN_CHANGE = 6000;

const inputSchema = z.object({
  path: plainArgument.refine((path) => !path.endsWith('/'), 'names a folder, not a file'),
  content: z.string(),
});

type Input = z.output<typeof inputSchema>;
type ReadContent = (path: string) => Promise<Content>;

/** The schema and the accesses of `write_file`, shared by the model's tool and the one for code. */
export function writing(
  place: Place,
  read: ReadContent,
): Pick<ProjectTool<Input>, 'inputSchema' | 'readOnly' | 'access'> {
  return {
    inputSchema,
    readOnly: false,
    access: (input) => [
      {
        kind: 'write',
        path: input.path,
        detail: (onDisk) => describeWrite(place, input, onDisk, read),
      },
    ],
  };
}

export function writeFileTool(place: Place, versions: FileVersions): ProjectTool {
  return projectTool({
    name: 'write_file',
    description:
      'Create a file and its folders, or replace all of a file you have read. ' +
      'Give the complete content, with no placeholders. For part of a file use edit_file.',
    display: { kind: 'edit', title: 'Write', subject: ['path'], locations: ['path'] },
    ...writing(place, readContentIfPresent),
    execute({ path: given, content }, { signal, pathOf }) {
      const path = pathOf(given);
      const name = showPath(place, path);
      return queueChange([path], async () => {
        signal.throwIfAborted();
        const exists = statIfPresent(path) !== undefined;
        const before = await readContentIfPresent(path);
        const revision = before.rewrite(content);
        const { after } = revision;
        if (!exists || !after.bytes.equals(before.bytes)) {
          await refuseBlindWrite(place, versions, path, before.text);
          await saveFile(path, after.bytes);
        }
        return {
          content: textContent(reportWrite(name, exists ? before : undefined, revision)),
          display: changeDisplay(name, await diffVersions(name, before.text, after.text)),
          memo: versions.record(path, after.text),
        };
      });
    },
  });
}

/** `before` is undefined for a new file. */
export function reportWrite(
  name: string,
  before: Content | undefined,
  { after, notes }: Revision,
): string {
  const length = counted(countLines(after.text), 'line');
  const done = before?.bytes.equals(after.bytes)
    ? `${name} already has this content.`
    : `${before ? 'Wrote' : 'Created'} ${name} (${length}).`;
  return [done, ...notes].join(' ');
}

/** Throws unless the model has seen all of `current`, the text that a write would erase. */
export async function refuseBlindWrite(
  place: Place,
  versions: FileVersions,
  path: string,
  current: Buffer,
): Promise<void> {
  const name = showPath(place, path);
  const version = versions.compare(path, current);
  if (version === 'same' || current.length === 0) return;
  if (version === 'unseen') {
    throw new Error(`${name} already exists and you have not read it. Use read_file first.`);
  }
  if (version === 'partly-seen') {
    const unread = versions.unread(path).map((lines) => lines.join('-'));
    throw new Error(
      `Writing would erase what you have not read of ${name}: lines ${someOf(unread, 5)}. ` +
        'Edit only a part, or read the rest first. A line that was cut counts as unread.',
    );
  }
  const seen = isSecretFile(path) ? undefined : versions.lastSeen(path);
  const change = seen && (await diffVersions(name, seen, current)).text;
  throw new Error(
    `${name} has changed since you read it, and writing would erase that change. ` +
      'Read all of it again, or edit only a part.' +
      (change ? ` What changed:\n${clipMiddle(change, MAX_SHOWN_CHANGE)}` : ''),
  );
}

/** A question is stored with the thread, so it never quotes what a secret file holds now. */
async function describeWrite(
  place: Place,
  { path: given, content }: Input,
  path: string,
  read: ReadContent,
): Promise<string> {
  const isSecret = statIfPresent(path) && [given, path].some(isSecretFile);
  if (isSecret) return `Replaces all of it with:\n${content}`;
  const before = await read(path);
  const { after } = before.rewrite(content);
  return (await diffVersions(showPath(place, path), before.text, after.text)).text;
}
