import { callUnattended } from '../../coder/call-project.js';
import { described } from '../../coder/described.js';
import { isNamedBy, limitTools, mayUse, type Named } from '../../coder/tool-limits.js';
import { type MarkdownAgent, toName } from '../../core/definitions.js';
import { newId } from '../../core/ids.js';
import type { Model } from '../../core/model.js';
import type { Project } from '../../core/project.js';
import type { Run } from '../../core/run.js';
import { originOf, singleNames } from './model-origin.js';
import { available, type ModelSource } from './models.js';

/** Those that an agent has besides the project's. */
const OWN_TOOLS =
  'delegate update_todos set_work_context get_work_context use_skill action_block'.split(' ');

/** A Markdown agent and each one that it remixes, from the deepest base up. */
export type Layers = readonly MarkdownAgent[];

/** The value of the topmost layer that has one. */
export function topmost<Key extends 'maxSteps' | 'effort'>(
  layers: Layers,
  key: Key,
): MarkdownAgent[Key] | undefined {
  return layers.findLast((layer) => layer[key] !== undefined)?.[key];
}

/** Takes from this path and all below it the rights that any layer leaves out. */
export async function narrow(layers: Layers, project: Project, run: Run): Promise<void> {
  for (const { profile, tools, isReadOnly, notes } of layers) {
    for (const note of notes) run.warn(`${profile.file}: ${note}`);
    const known = [
      ...OWN_TOOLS.map((name) => ({ name })),
      ...(await described(project, run)).tools,
    ];
    const warnOf = (patterns: string[] = [], among: Named[], problem: string): void => {
      const idle = patterns.filter((pattern) => !among.some((it) => isNamedBy(it, pattern)));
      if (idle.length > 0)
        run.warn(`${profile.file}: ${problem}: ${[...new Set(idle)].join(', ')}.`);
    };
    const usable = known.filter((tool) => mayUse(run, tool));
    warnOf(tools.only, usable, 'these tools are unknown here, or its base lacks them');
    warnOf(tools.except, known, 'it disallows tools that are unknown here');
    limitTools(run, tools);
    if (isReadOnly) run.makeReadOnly();
  }
}

/** Each layer's own, and then those of the skills that they name. */
export async function instructionsOf(layers: Layers, project: Project, run: Run): Promise<string> {
  const texts = layers.map(({ instructions }) => instructions);
  const wanted = new Map(
    layers.flatMap(({ skills, profile }) => skills.map((name) => [toName(name), profile.file])),
  );
  for (const [name, file] of wanted) {
    const call = { id: `skill_${newId()}`, name: 'use_skill', input: { name }, isFromCode: true };
    const { data } = await callUnattended(project, run, call);
    const { body, folder } = Object(data);
    if (body === undefined) run.warn(`${file}: there is no skill "${name}".`);
    else texts.push(`The skill ${name}:\n\n${body}`);
    // The folder may be a new one each time, and the system prompt must stay as it is.
    if (folder)
      await run.pin(`skill-files:${name}`, `The skill ${name} has its files in ${folder}`);
  }
  return texts.filter(Boolean).join('\n\n');
}

/**
 * The first of its models that is set up. A repository's agent that the user has neither named nor
 * trusted keeps to their provider, or to their very model if that is a local one.
 */
export function modelOf(
  layers: Layers,
  source: ModelSource,
  isNamed: boolean,
  run: Run,
): Model | undefined {
  const layer = layers.findLast(({ models }) => models.length > 0);
  if (!layer) return undefined;
  const isFree = isNamed || layer.isTrusted;
  // A model's id would not show the fallbacks behind it.
  const { models, reasons } = available(isFree ? layer.models : singleNames(layer.models), source);
  const model = models.find((it) => isFree || originOf(it.id) === originOf(source.usual().id));
  if (model) return model;
  const why = models[0] ? `${models[0].id} waits until you run: tenon --trust` : reasons[0];
  run.warn(`${layer.profile.file}: using your own model. ${why}`);
  return undefined;
}
