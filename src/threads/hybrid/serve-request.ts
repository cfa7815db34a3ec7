import type { ProjectRequest } from '../../api/relay.js';
import type { Definitions } from '../../core/definitions.js';
import type { CallHooks, Project } from '../../core/project.js';
import { definitionsOf } from '../open-library.js';

/** What the user chose on this machine, and no request can change. */
export type Terms = { threadId: string; isReadOnly: boolean };

/** Does what a server asks of a project. */
export async function serveRequest(
  project: Project,
  request: ProjectRequest,
  terms: Terms,
  hooks: CallHooks,
): Promise<unknown> {
  switch (request.method) {
    case 'describe':
      return project.describe(request.memo, request.agent);
    case 'definitions':
      return withoutCode(await definitionsOf(project));
    case 'toolsSince':
      return project.toolsSince?.(request.version);
    case 'notices':
      return project.notices(request.about, request.agent);
    case 'whenJobEnds':
      return project.whenJobEnds(request.agent, hooks.signal);
    case 'release':
      return project.release(request.agent);
    case 'checks':
      return project.checks(request.runIds);
    case 'call': {
      const readOnly = request.call.readOnly || terms.isReadOnly;
      return project.call({ ...request.call, threadId: terms.threadId, readOnly }, hooks);
    }
  }
}

/** Code runs only in its user's own process, and so does an agent that remixes it. */
export function withoutCode(definitions: Definitions): Definitions {
  const { markdownAgents, codeAgents } = definitions;
  const isCode = (name: string | undefined): boolean =>
    name !== undefined &&
    (codeAgents.some(({ profile }) => profile.name === name) ||
      isCode(markdownAgents.find(({ profile }) => profile.name === name)?.profile.remixOf?.name));
  const portable = markdownAgents.filter(({ profile }) => !isCode(profile.name));
  return { ...definitions, markdownAgents: portable, codeAgents: [], actions: [] };
}
