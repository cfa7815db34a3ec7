import type { Agent } from '../core/agent.js';
import { preview } from '../core/clip.js';
import { TenonError } from '../core/errors.js';
import { type ContentPart, textContent } from '../core/messages.js';
import type { Processable, Runnable } from '../core/processable.js';
import { toText } from '../core/to-text.js';
import { type AgentInput, toContent } from '../core/user-input.js';
import type { Branches, InputOf, OutputOf } from './branches.js';
import { Composite, type CompositeOptions } from './composite.js';

/** The id of the step that chooses the route. It must not collide with a route's key. */
const CHOICE_STEP = '?';

interface RouterOptions<In, All, By> extends CompositeOptions {
  routes: All & Branches<NoInfer<In>>;
  /** Returns the key of a route. An agent is shown each route's key and description. */
  by: By & NoInfer<Runnable<In, keyof All> | Agent<string>>;
  /** The route to take when `by` returns an unknown key. Without it, an unknown key is an error. */
  otherwise?: NoInfer<keyof All & string>;
}

/** Passes its input to one of several routes. A resumed run takes the same route again. */
export function router<All extends object, By, In = never>(
  options: RouterOptions<In, All, By>,
): Processable<InputOf<All[keyof All] | By, In>, OutputOf<All[keyof All]>> {
  const { by, otherwise } = options;
  const routes = new Map(Object.entries<Branches<In>[string]>(options.routes));
  const keys = [...routes.keys()];
  if (otherwise !== undefined && !routes.has(otherwise)) {
    throw new TenonError('usage', `otherwise must be the key of a route: ${keys.join(', ')}.`);
  }

  return new Composite('router', options, async (given, run) => {
    const input = given as In;
    const answer = await ('isAgent' in (by as object)
      ? run.step(CHOICE_STEP, by as Agent<unknown>, routingPrompt(routes, input as AgentInput))
      : run.step(CHOICE_STEP, by as Runnable<In, unknown>, input));
    const answerText = toText(answer) ?? '';
    const key = routes.has(answerText)
      ? answerText
      : (keys.find((it) => normalizeKey(it) === normalizeKey(answerText)) ?? otherwise);
    const route = key !== undefined && routes.get(key);
    if (route) return (await run.step(key, route, input)) as OutputOf<All[keyof All]>;
    const problem = `"${preview(answerText, 80)}" is not one of the routes: ${keys.join(', ')}.`;
    throw new TenonError('invalid-output', problem);
  });
}

function routingPrompt(
  routes: Map<string, Runnable<never, unknown>>,
  input: AgentInput,
): ContentPart[] {
  const lines = [...routes].map(([key, route]) => {
    const description = 'description' in route && route.description;
    return description ? `- ${key}: ${description}` : `- ${key}`;
  });
  const ask = 'Choose the route for the input below, and answer with its name alone.';
  return [...textContent(`${ask}\n${lines.join('\n')}\n\nThe input:\n`), ...toContent(input)];
}

/** Strips decoration, since a model may write `billing` as "Billing." or **billing**. */
function normalizeKey(text: string): string {
  return text.replace(/^[\s"'`*]+|[\s"'`*.]+$/g, '').toLowerCase();
}
