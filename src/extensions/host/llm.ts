import { Agent } from '../../core/agent.js';
import { AGENT_DEFAULTS } from '../../core/agent-defaults.js';
import { TenonError } from '../../core/errors.js';
import type { Model } from '../../core/model.js';
import { toModel } from '../../core/model-resolver.js';
import type { HostContext } from './context.js';
import type { HostLlm } from './host.js';

export function hostLlm(context: HostContext): HostLlm {
  function model(role?: string): Model {
    if (role === undefined)
      return (AGENT_DEFAULTS.get(context.own)?.modelFor ?? toModel)(undefined);
    const found = context.config.modelOfRole?.(role);
    if (found) return found;
    throw new TenonError(
      'usage',
      `There is no role "${role}". An agent's manifest names its roles.`,
    );
  }

  return {
    model,
    async generate(prompt, { role, system, schema } = {}) {
      const agent = Agent.create({
        name: role ?? 'llm',
        model: role === undefined ? undefined : model(role),
        instructions: system,
        outputSchema: schema,
      });
      return context.once({ name: agent.name, key: [prompt, system] }, agent, prompt);
    },
  };
}
