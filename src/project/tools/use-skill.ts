import { basename, join, relative } from 'node:path';
import * as z from 'zod';
import { toName } from '../../core/definitions.js';
import { someOf } from '../../core/wording.js';
import { filesBelow, statIfPresent } from '../../workspace/files/folders.js';
import { MEGABYTE } from '../../workspace/files/read.js';
import { copyFile } from '../../workspace/files/write.js';
import { showPath } from '../../workspace/paths.js';
import { type LoadedSkill, readSkills } from '../definitions/skills.js';
import type { ProjectEnvironment } from '../environment.js';
import { type ProjectTool, projectTool } from '../project-tool.js';
import { summarised } from './results.js';

const MAX_COPIED_BYTES = 50 * MEGABYTE;

/** `scratch` gives a folder that tools and commands can read. */
export function useSkillTool(
  { place, home }: ProjectEnvironment,
  scratch: () => string,
): ProjectTool {
  /**
   * Tools cannot read Tenon's own folder, so the files of a skill that lives there are copied out.
   */
  function folderFor({ skill, folder, isUsers }: LoadedSkill): string | undefined {
    if (!isUsers) return showPath(place, folder);
    const files = filesBelow(folder, (real) => basename(real) !== 'node_modules');
    const size = files.reduce((sum, path) => sum + (statIfPresent(path)?.size ?? 0), 0);
    if (files.length === 1 || size > MAX_COPIED_BYTES) return undefined;
    const copy = join(scratch(), 'skills', skill.name);
    for (const path of files.filter((it) => statIfPresent(it)?.isFile())) {
      copyFile(path, join(copy, relative(folder, path)));
    }
    return copy;
  }

  return projectTool({
    name: 'use_skill',
    description: "Load a skill's instructions. Do so before work that its description covers.",
    inputSchema: z.object({ name: z.string() }),
    display: { kind: 'other', title: 'Skill', subject: ['name'] },
    readOnly: true,
    access: () => [],
    async execute({ name }, { isFromCode }) {
      const { skills } = await readSkills({ root: place.root, home });
      const usable = skills.filter(({ skill }) => isFromCode || !skill.isManual);
      const found = usable.find(({ skill }) => skill.name === toName(name));
      if (!found) {
        const names = usable.map(({ skill }) => skill.name);
        throw new Error(`There is no such skill. The skills are: ${someOf(names, 50) || 'none'}.`);
      }
      const folder = folderFor(found);
      const where = folder ? `\n\nThe files that it names are in ${folder}` : '';
      const result = summarised(
        `The skill ${found.skill.name}:\n\n${found.body}${where}`,
        found.skill.name,
      );
      return isFromCode
        ? { ...result, data: { body: found.body, folder: folder ?? null } }
        : result;
    },
  });
}
