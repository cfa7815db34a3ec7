import { checkAfterCode } from '../coder/checked-finish.js';
import { AGENT_DEFAULTS } from '../core/agent-defaults.js';
import type { ModelChoice } from '../core/model.js';
import { toModel } from '../core/model-resolver.js';
import type { Processable } from '../core/processable.js';
import type { Project } from '../core/project.js';
import type { AgentInput } from '../core/user-input.js';
import type { AnyActionBlock } from './action-block.js';
import { HOST_SETTING } from './host/setting.js';
import { Wrapped } from './wrapped.js';

export interface HostOptions {
  /** Without it, `host.fs`, `.terminal` and `.git` throw. */
  project?: Project;
  /** For `host.llm`, and for each `Agent` inside that names none. */
  model?: ModelChoice;
  /** The model of each role. Any other role gets `model`. */
  roles?: Readonly<Record<string, ModelChoice>>;
  /** Besides the two that Tenon ships. */
  actionBlocks?: readonly AnyActionBlock[];
  /** Those that `host.children` knows by name. */
  agents?: Readonly<Record<string, Processable<AgentInput, unknown>>>;
  /** `false` lets work that changed files end without the project's checks. */
  checks?: boolean;
}

/** In a program or a test, gives the code agents and action blocks in `work` what their `host` needs. */
export function withHost<In, Out>(
  work: Processable<In, Out>,
  options: HostOptions,
): Processable<In, Out> {
  const { project, model, roles = {}, actionBlocks = [], agents = {}, checks = true } = options;
  return new Wrapped(work, async (input, run) => {
    AGENT_DEFAULTS.set(run, { modelFor: (choice) => toModel(choice ?? model) });
    HOST_SETTING.set(run, {
      project,
      modelOfRole: (role) => toModel(roles[role] ?? model),
      childNamed: (name) => agents[name],
      blocks: async () => actionBlocks,
    });
    const output = await work.execute(input, run);
    if (project) await checkAfterCode(project, run, checks);
    return output;
  });
}
