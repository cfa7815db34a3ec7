import { TenonError } from '../../core/errors.js';
import type { Processor } from '../../core/processor.js';
import type { Project } from '../../core/project.js';
import type { Tool } from '../../core/tool.js';
import { callProject } from '../call-project.js';
import { described } from '../described.js';

/** Adds the project's tools, or the named ones among them. */
export function projectTools(
  project: Project,
  { only }: { only?: readonly string[] } = {},
): Processor {
  return {
    name: 'tools',
    async start({ tools }, run) {
      const specs = (await described(project, run)).tools;
      const names = specs.map(({ name }) => name);
      const unknown = only?.find((name) => !names.includes(name));
      if (unknown !== undefined) {
        throw new TenonError(
          'usage',
          `The project has no tool ${unknown}. It has ${names.join(', ')}.`,
        );
      }
      const own = specs
        .filter(({ name }) => !only || only.includes(name))
        .map(
          (spec): Tool => ({
            ...spec,
            call: (input, context) =>
              callProject(
                project,
                context.run,
                { id: context.callId, name: spec.name, input },
                context,
              ),
          }),
        );
      return { tools: [...own, ...tools] };
    },
  };
}
