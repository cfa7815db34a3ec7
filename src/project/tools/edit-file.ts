import * as z from 'zod';
import { messageOf } from '../../core/errors.js';
import { textContent } from '../../core/messages.js';
import { applyEdit, type Edited } from '../../workspace/edit/edit.js';
import { readTextFile } from '../../workspace/files/read.js';
import { queueChange, saveFile } from '../../workspace/files/write.js';
import { type Place, showPath } from '../../workspace/paths.js';
import type { FileVersions } from '../file-versions.js';
import { isSecretFile } from '../gate/secrets.js';
import { type ProjectTool, projectTool } from '../project-tool.js';
import { plainArgument } from './arguments.js';
import { changeDisplay, diffVersions } from './results.js';

const FIRST_DIFFERENCE = /Line \d+ has .* where old_text has .*?\. (?=The closest)/s;

const OVERLOOKED = {
  'look-alikes':
    'The file had look-alike quotes, dashes or spaces there; new_text is as you gave it.',
  whitespace: "old_text's indentation or trailing spaces differed; new_text is indented to fit.",
};

export function editFileTool(place: Place, versions: FileVersions): ProjectTool {
  return projectTool({
    name: 'edit_file',
    description:
      'Replace old_text with new_text in a file. Copy old_text exactly from the file, without ' +
      'line numbers, and with just enough lines to occur once. ' +
      'replace_all changes every occurrence.',
    inputSchema: z.object({
      path: plainArgument,
      old_text: z.string().describe('The lines that are in the file now'),
      new_text: z.string().describe('The lines to put in their place'),
      replace_all: z.boolean().optional(),
    }),
    display: { kind: 'edit', title: 'Edit', subject: ['path'], locations: ['path'] },
    readOnly: false,
    // A miss shows the closest text, so an edit is also a read.
    access: ({ path, old_text, new_text, replace_all }) => [
      { kind: 'read', path },
      { kind: 'write', path, detail: async () => describeEdit(old_text, new_text, replace_all) },
    ],
    execute(
      { path: given, old_text: oldText, new_text: newText, replace_all },
      { signal, pathOf },
    ) {
      const path = pathOf(given);
      const name = showPath(place, path);
      return queueChange(path, async () => {
        signal.throwIfAborted();
        const before = readTextFile(path);
        const edit = { oldText, newText, replaceAll: replace_all ?? false };
        const edited = await applyEdit(before, edit).catch((error: unknown) => {
          // That sentence quotes part of a line, and the masker would not recognise part of a
          // secret.
          const why = isSecretFile(path)
            ? messageOf(error).replace(FIRST_DIFFERENCE, '')
            : messageOf(error);
          throw new Error(`${name} was not changed. ${why}`);
        });
        const version = versions.compare(path, before);
        await saveFile(path, edited.bytes);
        return {
          content: textContent(report(name, edited, version === 'changed')),
          display: changeDisplay(name, await diffVersions(name, before, edited.bytes)),
          // The model knows the whole new version only if it knew the whole old one.
          ...(version === 'same' && { memo: versions.record(path, edited.bytes) }),
          ...(version === 'partly-seen' && { memo: versions.record(path, edited.bytes, [1, 0]) }),
        };
      });
    },
  });
}

function describeEdit(oldText: string, newText: string, replaceAll = false): string {
  const marked = (sign: string, text: string) => text.replace(/\n$/, '').replace(/^/gm, sign);
  const lines = [
    replaceAll && 'Every occurrence:',
    marked('-', oldText),
    newText && marked('+', newText),
  ];
  return lines.filter(Boolean).join('\n');
}

function report(name: string, { count, line, overlooked }: Edited, isStale: boolean): string {
  const sentences = [
    count === 1 ? `Edited ${name} at line ${line}.` : `Edited ${name} in ${count} places.`,
    overlooked && OVERLOOKED[overlooked],
    isStale && 'Something else has also changed this file since you read it.',
  ];
  return sentences.filter(Boolean).join(' ');
}
