import { resolve } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../../core/errors.js';
import { type FilePatch, type Hunk, parsePatch } from '../../workspace/edit/parse-patch.js';
import { isPresent } from '../../workspace/files/folders.js';
import { queueChange } from '../../workspace/files/write.js';
import type { Place } from '../../workspace/paths.js';
import type { FileVersions } from '../file-versions.js';
import { type Access, type ProjectTool, projectTool } from '../project-tool.js';
import { plainArgument } from './arguments.js';

const MAX_FILES = 1000;

export function applyPatchTool(place: Place, versions: FileVersions): ProjectTool {
  return projectTool({
    name: 'apply_patch',
    description:
      'Change files, all or none. Give about 3 context lines, without line numbers:\n' +
      '*** Begin Patch\n*** Update File: PATH\n*** Move to: PATH (optional)\n' +
      '@@ enclosing def (optional)\n context\n-old\n+new\n' +
      '*** Add File: PATH\n+line\n*** Delete File: PATH\n*** End Patch',
    inputSchema: z.object({ input: z.string() }),
    display: { kind: 'edit', title: 'Patch', takesPatch: true },
    readOnly: false,
    access({ input }) {
      const files = filesOf(input);
      const detail = async () => files.map((file) => describe(file, place)).join('\n\n');
      return files.flatMap((file): Access[] => [
        // A miss shows the closest text, and people see the lines that a deletion removes.
        ...(file.action === 'add' ? [] : [{ kind: 'read', path: file.path } as const]),
        ...pathsOf(file).map((path) => ({ kind: 'write', path, detail }) as const),
      ]);
    },
    execute({ input }, context) {
      const files = filesOf(input);
      return queueChange(files.flatMap(pathsOf).map(context.pathOf), async () => {
        const { PatchPlan } = await import('./patch-plan.js');
        const plan = new PatchPlan(place, versions, context);
        await plan.add(files);
        context.signal.throwIfAborted();
        return plan.carryOut();
      });
    },
  });
}

function filesOf(patch: string): FilePatch[] {
  try {
    const files = parsePatch(patch);
    if (files.length > MAX_FILES) throw new Error(`A patch can have up to ${MAX_FILES} files.`);
    for (const path of files.flatMap(pathsOf)) {
      const [issue] = plainArgument.safeParse(path).error?.issues ?? [];
      if (issue) throw new Error(`A path ${issue.message}.`);
    }
    return files;
  } catch (error) {
    throw new Error(`No file was changed. ${messageOf(error)}`);
  }
}

function pathsOf(file: FilePatch): string[] {
  return file.action === 'update' && file.moveTo ? [file.path, file.moveTo] : [file.path];
}

/** For whoever approves the patch. It is stored with the thread, so it quotes only the patch. */
function describe(file: FilePatch, { cwd }: Place): string {
  const exists = (path: string) => isPresent(resolve(cwd, path));
  switch (file.action) {
    case 'add': {
      const heading = exists(file.path) ? 'Replace all of' : 'Write';
      return `${heading} ${file.path}\n${file.content.replace(/\n$/, '').replace(/^/gm, '+')}`;
    }
    case 'delete':
      return `Delete ${file.path}`;
    case 'update': {
      const { path, moveTo, hunks } = file;
      const how = moveTo && exists(moveTo) ? 'over' : 'to';
      const heading = moveTo ? `Move ${path} ${how} ${moveTo}` : `Edit ${path}`;
      return [heading, ...hunks.flatMap(describeHunk)].join('\n');
    }
  }
}

function describeHunk({ headers, lines }: Hunk): string[] {
  return [['@@', ...headers].join(' '), ...lines.map(({ sign, text }) => sign + text)];
}
