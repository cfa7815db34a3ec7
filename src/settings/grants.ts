import * as z from 'zod';
import type { Grant } from '../core/approval.js';
import { ProjectRecords } from './project-records.js';

const texts = z.array(z.string()).optional();

/** What the user has answered "always" to. It lives outside the project, out of the agent's reach. */
const GRANTS = new ProjectRecords(
  'grants.json',
  z.strictObject({ allow: texts, hosts: texts, dirs: texts }),
);
/** In place of a project's root. */
const ALL_PROJECTS = '*';

type Rules = Omit<Grant, 'isForAllProjects'>;

export function readGrants(home: string, root: string): Rules {
  return combine(GRANTS.read(home, ALL_PROJECTS), GRANTS.read(home, root));
}

export function saveGrant(home: string, root: string, grant: Grant): Promise<void> {
  const key = grant.isForAllProjects ? ALL_PROJECTS : root;
  return GRANTS.update(home, key, (saved) => combine(saved, grant));
}

function combine(a: Rules = {}, b: Rules = {}): Rules {
  const both = (key: keyof Rules): string[] => [...new Set([...(a[key] ?? []), ...(b[key] ?? [])])];
  const dirs = both('dirs');
  return { allow: both('allow'), hosts: both('hosts'), ...(dirs.length > 0 && { dirs }) };
}
