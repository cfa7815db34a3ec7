import type { Processor } from '../../core/processor.js';
import type { Project, ProjectDescription } from '../../core/project.js';
import { describeProjectOnce } from '../project-description.js';

/**
 * Tells the model about the project and the date. They are separate pins, so that a change to one
 * does not repeat the other.
 */
export function environment(project: Project): Processor {
  return {
    name: 'environment',
    async start(_setup, run) {
      await run.pin('project', describeProject(await describeProjectOnce(project, run)));
      await run.pin('date', `Today is ${today()}.`);
    },
  };
}

/** Shows the model a short listing of the working directory. */
export function directory(project: Project): Processor {
  return {
    name: 'directory',
    async start(_setup, run) {
      // Skip this when resuming a run that already has its reply: a changed listing would cost one
      // more model request.
      if (run.conversation.openReply && (await run.events.pending()).length === 0) return;
      const { entries } = await describeProjectOnce(project, run);
      await run.pin('directory', `Files here: ${entries.join(' ') || 'none'}`);
    },
  };
}

function describeProject(description: ProjectDescription): string {
  const { root, cwd, dirs, platform, git, stacks } = description;
  const branch = git?.branch ? `git branch ${git.branch}` : 'git, detached head';
  return [
    `Project: ${root} (${git ? branch : 'not in git'}), on ${platform}.`,
    `Use relative paths. They and commands start ${cwd === root ? 'there' : `in ${cwd}`}.`,
    ...(dirs ? [`You may also read and change: ${dirs.join(', ')}`] : []),
    ...stacks.map(({ manifest, summary, testCommand }) => {
      return `${manifest}: ${summary}.${testCommand ? ` Tests: ${testCommand}` : ''}`;
    }),
  ].join('\n');
}

/** The local date. `toLocaleDateString` would load the locale data, which slows the launch. */
function today(): string {
  const now = new Date();
  return new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
