import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { KEY_VARIABLES } from '../models/providers.js';
import { type LocalProject, localProject } from '../project/local-project.js';
import type { Policy } from '../project/policy.js';

export interface ProjectOptions extends Partial<Policy> {
  /** The folder to work in. By default, the current one. */
  cwd?: string;
}

/** The folder of the user's own settings, instructions and threads. */
export function tenonHome(): string {
  const home = process.env.TENON_HOME?.trim() || '~/.tenon';
  return /^~(\/|$)/.test(home) ? join(homedir(), home.slice(1)) : resolve(home);
}

/**
 * A folder on this machine as a `Project`, behind the permission gate. Its commands see no
 * provider key. Close it to end those that run in the background.
 */
export function openProject(options: ProjectOptions = {}): LocalProject {
  const { cwd = process.cwd(), permissions = 'workspace', allow = [], deny = [] } = options;
  const variables = Object.entries(process.env).filter(([name]) => !KEY_VARIABLES.includes(name));
  const policy = { permissions, allow, deny };
  return localProject({ cwd, home: tenonHome(), policy, env: Object.fromEntries(variables) });
}
