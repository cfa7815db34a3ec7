import * as z from 'zod';
import { clipMiddle } from '../../core/clip.js';
import { textContent } from '../../core/messages.js';
import { counted, someOf } from '../../core/wording.js';
import { applyRewrite } from '../../workspace/edit/edit.js';
import { statIfPresent } from '../../workspace/files/folders.js';
import { countLines } from '../../workspace/files/page.js';
import { readTextFile } from '../../workspace/files/read.js';
import { queueChange, saveFile } from '../../workspace/files/write.js';
import { type Place, realPath, showPath } from '../../workspace/paths.js';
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

/** The schema and the accesses of `write_file`, shared by the model's tool and the one for code. */
export function writing(
  place: Place,
): Pick<ProjectTool<z.output<typeof inputSchema>>, 'inputSchema' | 'readOnly' | 'access'> {
  return {
    inputSchema,
    readOnly: false,
    access: ({ path, content }) => [
      { kind: 'write', path, detail: () => describeWrite(place, path, content) },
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
    ...writing(place),
    execute({ path: given, content }, { signal, pathOf }) {
      const path = pathOf(given);
      const name = showPath(place, path);
      return queueChange(path, async () => {
        signal.throwIfAborted();
        const exists = statIfPresent(path) !== undefined;
        const before = exists ? readTextFile(path) : Buffer.of();
        const after = applyRewrite(before, content);
        const isUnchanged = exists && after.equals(before);
        if (!isUnchanged) {
          await refuseBlindWrite(place, versions, path, before);
          await saveFile(path, after);
        }
        const length = counted(countLines(after), 'line');
        const done = `${exists ? 'Wrote' : 'Created'} ${name} (${length}).`;
        return {
          content: textContent(isUnchanged ? `${name} already has this content.` : done),
          display: changeDisplay(name, await diffVersions(name, before, after)),
          memo: versions.record(path, after),
        };
      });
    },
  });
}

async function refuseBlindWrite(
  place: Place,
  versions: FileVersions,
  path: string,
  current: Buffer,
): Promise<void> {
  const name = showPath(place, path);
  const version = versions.compare(path, current);
  if (version === 'same' || current.length === 0) return;
  if (version === 'unseen') {
    throw new Error(`${name} already exists and you have not read it. Read it first.`);
  }
  if (version === 'partly-seen') {
    const unread = versions.unread(path).map((lines) => lines.join('-'));
    throw new Error(
      `Writing would erase what you have not read of ${name}: lines ${someOf(unread, 5)}. Use ` +
        'edit_file to change a part, or read the rest first. A line that was cut counts as unread.',
    );
  }
  const seen = isSecretFile(path) ? undefined : versions.lastSeen(path);
  const change = seen && (await diffVersions(name, seen, current)).text;
  throw new Error(
    `${name} has changed since you read it, and writing would erase that change. ` +
      'Read all of it again, or use edit_file.' +
      (change ? ` What changed:\n${clipMiddle(change, MAX_SHOWN_CHANGE)}` : ''),
  );
}

/** A question is stored with the thread, so it never quotes what a secret file holds now. */
async function describeWrite(place: Place, given: string, content: string): Promise<string> {
  const path = realPath(place.cwd, given);
  const exists = statIfPresent(path) !== undefined;
  if (exists && [given, path].some(isSecretFile)) return `Replaces all of it with:\n${content}`;
  const before = exists ? readTextFile(path) : Buffer.of();
  return (await diffVersions(showPath(place, path), before, Buffer.from(content))).text;
}
