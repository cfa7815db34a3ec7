import { dirname } from 'node:path';
import type { Skill } from '../../core/definitions.js';
import { realPath } from '../../workspace/paths.js';
import { describeBroken } from './broken.js';
import { readDefinition } from './definition-file.js';
import { findSkills, type Homes } from './find.js';

export interface LoadedSkill {
  skill: Skill;
  body: string;
  /** Where the files that it refers to are. */
  folder: string;
  isUsers: boolean;
}

/** Of two skills with one name the first wins, since people copy a skill into each agent's folder. */
export async function readSkills(
  homes: Homes,
): Promise<{ skills: LoadedSkill[]; problems: string[] }> {
  const skills = new Map<string, LoadedSkill>();
  const reals = new Set<string>();
  const problems: string[] = [];
  for (const found of findSkills(homes)) {
    const { readSkillFile } = await import('./skill-file.js');
    try {
      const real = realPath(homes.root, found.path);
      if (reals.has(real)) continue;
      reals.add(real);
      const { skill, body } = readSkillFile(readDefinition(homes.root, found), found.file);
      const loaded = { skill, body, folder: dirname(found.path), isUsers: found.isUsers };
      if (!skills.has(skill.name)) skills.set(skill.name, loaded);
    } catch (error) {
      problems.push(describeBroken(found.file, error));
    }
  }
  return { skills: [...skills.values()], problems };
}
