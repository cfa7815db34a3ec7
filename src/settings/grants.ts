import * as z from 'zod';
import type { Grant } from '../core/approval.js';
import { ProjectRecords } from './project-records.js';

const texts = z.array(z.string()).optional();

/** What the user has answered "always" to. It lives outside the project, out of the agent's reach. */
const GRANTS = new ProjectRecords('grants.json', z.strictObject({ allow: texts, hosts: texts }));

export function readGrants(home: string, root: string): Grant {
  return GRANTS.read(home, root) ?? {};
}

export function saveGrant(home: string, root: string, grant: Grant): Promise<void> {
  return GRANTS.update(home, root, (saved = {}) => {
    const both = (key: keyof Grant): string[] => [
      ...new Set([saved[key], grant[key]].flatMap((it) => it ?? [])),
    ];
    return { allow: both('allow'), hosts: both('hosts') };
  });
}
