import type { Definitions } from '../../core/definitions.js';
import { describeBroken } from './broken.js';
import { assertGuarded, codeFingerprint, type Trust } from './code-trust.js';
import { type Found, findAgents, findModules, type Homes } from './find.js';
import { readSkills } from './skills.js';

/** Everything that the project and its user have defined, as the files are now. */
export async function readDefinitions(homes: Homes, trust: Trust | boolean): Promise<Definitions> {
  const isCodeTrusted =
    typeof trust === 'boolean'
      ? trust
      : trust.code !== undefined &&
        trust.code === (await codeFingerprint(homes.root).catch(() => null));
  const mayLoad = (code: Found): boolean => {
    if (!code.isUsers) assertGuarded(homes.root, code);
    return code.isUsers || isCodeTrusted;
  };
  const isProjectTrusted = typeof trust === 'boolean' ? trust : trust.isProjectTrusted;

  const found = findAgents(homes);
  const agents =
    found.length === 0
      ? { markdownAgents: [], codeAgents: [], problems: [] }
      : (await import('./agents.js')).readAgents(homes.root, found, { isProjectTrusted, mayLoad });
  const { skills, problems } = await readSkills(homes);
  const actions = findModules(homes, 'actions').flatMap((code) => {
    try {
      return mayLoad(code) ? { file: code.file, entry: code.path } : [];
    } catch (error) {
      problems.push(describeBroken(code.file, error));
      return [];
    }
  });
  const all = { ...agents, actions, skills: skills.map(({ skill }) => skill) };
  return JSON.parse(JSON.stringify({ ...all, problems: [...agents.problems, ...problems] }));
}
