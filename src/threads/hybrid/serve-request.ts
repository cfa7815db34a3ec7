import type { ProjectRequest } from '../../api/relay.js';
import type { Definitions } from '../../core/definitions.js';
import type { CallHooks, Project } from '../../core/project.js';

/** What the user chose on this machine, and no request can change. */
export type Terms = {
  threadId: string;
  isReadOnly: boolean;
  /** The commands that the project has named as its checks. */
  checks: Set<string>;
  /** Calls may come from a code agent. */
  takesCode?: boolean;
};

export type LentProject = Project & Required<Pick<Project, 'definitions'>>;

/** Does what a server asks of a project. */
export async function serveRequest(
  project: LentProject,
  request: ProjectRequest,
  terms: Terms,
  hooks: CallHooks,
): Promise<unknown> {
  switch (request.method) {
    case 'describe':
      return project.describe(request.memo, request.agent);
    case 'definitions':
      return withoutCode(await project.definitions());
    case 'toolsSince':
      return project.toolsSince?.(request.version);
    case 'notices':
      return project.notices(request.about, request.agent);
    case 'whenJobEnds':
      return project.whenJobEnds(request.agent, hooks.signal);
    case 'release':
      return project.release(request.agent);
    case 'checks': {
      const plan = await project.checks(request.runIds, request.needsFingerprint);
      for (const { command } of plan.checks) terms.checks.add(command);
      return plan;
    }
    case 'call': {
      const { call } = request;
      const held = {
        threadId: terms.threadId,
        readOnly: call.readOnly || terms.isReadOnly,
        // Undo spares what a check changes, and code has tools that a model lacks.
        isCheck: call.isCheck && terms.checks.has(String(call.input.command)),
        isFromCode: call.isFromCode && (terms.takesCode || call.name === 'use_skill'),
      };
      return project.call({ ...call, ...held }, hooks);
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
