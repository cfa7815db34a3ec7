import type { AgentDefaults } from '../../core/agent-defaults.js';
import type { CodeAgent, ModelOrder } from '../../core/definitions.js';
import { messageOf, TenonError } from '../../core/errors.js';
import type { Model, ModelChoice } from '../../core/model.js';
import { toModel } from '../../core/model-resolver.js';

export interface ModelSource {
  /** The user's own choice. */
  usual(): Model;
  /** By a name as any agent's files write it. Throws, with the reason, if it is not set up. */
  find(name: string): Model;
}

/** Those of the names that can be used here, and why each of the others cannot. */
export function available(
  names: readonly string[],
  source: ModelSource,
): { models: Model[]; reasons: string[] } {
  const [models, reasons]: [Model[], string[]] = [[], []];
  for (const name of names) {
    try {
      models.push(source.find(name));
    } catch (error) {
      reasons.push(messageOf(error));
    }
  }
  return { models, reasons };
}

/** What a manifest decides about models. `override` is the user's flag, or a remix's model. */
export class ManifestModels {
  readonly #agent: CodeAgent;
  readonly #source: ModelSource;
  readonly #override: Model | undefined;
  /** Each is made once, so that it stays with a fallback that has taken over. */
  readonly #made = new Map<ModelOrder, Model>();

  constructor(agent: CodeAgent, source: ModelSource, override?: Model) {
    this.#agent = agent;
    this.#source = source;
    this.#override = override && this.#allowed(override);
  }

  readonly modelFor: AgentDefaults['modelFor'] = (choice) => {
    if (choice === undefined) return this.#override ?? this.#modelOf(this.#agent.models);
    if (!this.#agent.models.isStrict) return toModel(choice);
    const entries = [choice]
      .flat()
      .flatMap<ModelChoice>((it) => (typeof it === 'string' ? it.split(',') : it));
    return toModel(entries.map((entry) => this.#allowed(toModel(entry))));
  };

  readonly modelOfRole = (name: string): Model => {
    const { roles, profile } = this.#agent;
    const role = roles.find((it) => it.name === name);
    if (role) return this.#modelOf(role, `The role ${name} of ${profile.name}`);
    const known = roles.map((it) => (it.description ? `${it.name} (${it.description})` : it.name));
    const advice = `Its roles are: ${known.join(', ') || 'none'}.`;
    throw new TenonError('usage', `${profile.file} has no llm_role "${name}". ${advice}`);
  };

  #modelOf(order: ModelOrder, who = this.#agent.profile.name): Model {
    const known = this.#made.get(order);
    if (known) return known;
    const { models, reasons } = available(order.models, this.#source);
    if (order.isStrict && models.length === 0) {
      const problem = `${who} may use only ${order.models.join(', ')}, and none is set up.`;
      throw new TenonError('usage', [problem, ...reasons].join('\n'));
    }
    const all = order.isStrict ? models : [...models, this.#source.usual()];
    const model = toModel([...new Set(all)]);
    this.#made.set(order, model);
    return model;
  }

  /** Under `strict`, the listed model of that id, since this one may have fallbacks. */
  #allowed(model: Model): Model {
    const { models: order, profile } = this.#agent;
    if (!order.isStrict || [...this.#made.values()].includes(model)) return model;
    const listed = available(order.models, this.#source).models.find(({ id }) => id === model.id);
    if (listed) return listed;
    const rule = `${profile.name} may use only ${order.models.join(', ')}`;
    throw new TenonError('usage', `${rule}, and not ${model.id}: see strict in ${profile.file}.`);
  }
}
