import * as z from 'zod';
import { createFolder } from '../../workspace/files/write.js';
import { type Place, showPath } from '../../workspace/paths.js';
import { type ProjectTool, projectTool } from '../project-tool.js';
import { plainArgument } from './arguments.js';
import { summarised } from './results.js';

export function createDirectoryTool(place: Place): ProjectTool {
  return projectTool({
    name: 'create_directory',
    description: 'Create a folder and its parents. Not needed before writing a file.',
    inputSchema: z.object({ path: plainArgument }),
    display: { kind: 'other', title: 'Create', subject: ['path'], locations: ['path'] },
    readOnly: false,
    access: ({ path }) => [{ kind: 'write', path }],
    async execute({ path: given }, { pathOf }) {
      const path = pathOf(given);
      const name = showPath(place, path);
      return (await createFolder(path))
        ? summarised(`Created ${name}/.`, 'created')
        : summarised(`${name}/ already exists.`, 'already there');
    },
  });
}
