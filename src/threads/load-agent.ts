import type { Effort, Model, ModelChoice } from '../core/model.js';
import type { Processable, ProcessableOptions } from '../core/processable.js';
import type { Project } from '../core/project.js';
import type { AgentInput } from '../core/user-input.js';
import { findProfile } from '../extensions/agents/profiles.js';
import { Wrapped } from '../extensions/wrapped.js';
import { resolveModel } from '../models/resolve-model.js';

export interface LoadAgentOptions extends ProcessableOptions {
  project: Project;
  /** These three are for an agent whose files name none. */
  model?: ModelChoice;
  effort?: Effort;
  maxSteps?: number;
  /** `false` lets a run that changed files end without the project's checks. */
  checks?: boolean;
}

/** The agent that `--agent NAME` would run, with the project's other agents and its action blocks. */
export async function loadAgent<Out = string>(
  name: string,
  options: LoadAgentOptions,
): Promise<Processable<AgentInput | undefined, Out>> {
  const { project, model: choice, effort, maxSteps, checks, maxCost } = options;
  const { definitionsOf, openAgentRegistry, ownModels } = await import('./open-agent-registry.js');
  const profile = findProfile(await definitionsOf(project), name);
  let model: Model | undefined;
  const usual = (): Model => {
    model ??= resolveModel(choice);
    return model;
  };
  return new Wrapped({ ...profile, maxCost, defaults: options }, async (input, run) => {
    const registry = await openAgentRegistry(project, ownModels(usual), {
      effort,
      maxSteps,
      checks,
    });
    return (await registry.run(profile.name, input, run)) as Out;
  });
}
