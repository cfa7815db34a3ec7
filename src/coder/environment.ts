import type { ProjectDescription } from '../core/project.js';
import type { Run } from '../core/run.js';

/** Tells the model where it is. Each part is pinned apart, so that a change repeats only that. */
export async function pinEnvironment(project: ProjectDescription, run: Run): Promise<void> {
  await run.pin('project', describeProject(project));
  await run.pin('date', `Today is ${today()}.`);
}

/** It does not say where the project is: small models build paths from that, and get them wrong. */
function describeProject(project: ProjectDescription): string {
  const { root, cwd, platform, git, stacks, entries } = project;
  const branch = git?.branch ? `git branch ${git.branch}` : 'git, detached head';
  const subfolder = cwd.slice(root.length).replace(/^\//, '');
  const start = subfolder ? `its subfolder ${subfolder}` : 'its top folder';
  return [
    `Project: ${git ? branch : 'not in git'}, on ${platform}.`,
    `Use relative paths. They and commands start in ${start}.`,
    ...stacks.map(({ manifest, summary, testCommand }) => {
      return `${manifest}: ${summary}.${testCommand ? ` Tests: ${testCommand}` : ''}`;
    }),
    `Files here: ${entries.join(' ') || 'none'}`,
  ].join('\n');
}

/** The local date. `toLocaleDateString` would load the locale data, which slows the launch. */
function today(): string {
  const now = new Date();
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
