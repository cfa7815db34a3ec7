import type { ProjectDescription } from '../core/project.js';
import type { Run } from '../core/run.js';

/** Tells the model where it is. Each part is pinned apart, so that a change repeats only that. */
export async function pinEnvironment(project: ProjectDescription, run: Run): Promise<void> {
  await run.pin('project', describeProject(project));
  await run.pin('date', `Today is ${today()}.`);
}

function describeProject(project: ProjectDescription): string {
  const { root, cwd, platform, git, stacks, entries } = project;
  const branch = git?.branch ? `git branch ${git.branch}` : 'git, detached head';
  return [
    `Project: ${root} (${git ? branch : 'not in git'}), on ${platform}.`,
    `Use relative paths. They and commands start ${cwd === root ? 'there' : `in ${cwd}`}.`,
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
