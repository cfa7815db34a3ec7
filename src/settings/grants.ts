import * as z from 'zod';
import type { Grant } from '../core/approval.js';
import { RecordFile } from './record-file.js';

const texts = z.array(z.string()).optional();

/**
 * The approvals that the user answered with "always". They are stored outside the project, where
 * the agent cannot change them.
 */
const GRANTS = new RecordFile(
  'grants.json',
  z.strictObject({ allow: texts, hosts: texts, dirs: texts }),
);
/** The key, in place of a project's root, of the grants for all projects. */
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
