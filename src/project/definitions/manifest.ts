import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { type CodeAgent, type ModelOrder, toName } from '../../core/definitions.js';
import { statIfPresent } from '../../workspace/files/folders.js';
import { isInside, realPath } from '../../workspace/paths.js';
import { Broken } from './broken.js';
import { Fields, flag, list, text } from './fields.js';

const order = { strict: flag.optional(), modelorder: list.optional() };

const routing = z
  .object({
    worksonblankcode: flag,
    worksonexistingcode: flag,
    supportedlanguages: list,
    supportedframeworks: list,
    supportRemix: flag,
  })
  .partial();

const metadata = z
  .object({
    agent_routing: routing,
    defaultagentllm: z.object(order),
    llm_role: z.array(z.object({ name: text, description: text.optional(), ...order })),
  })
  .partial();

const action = z.object({
  name: text,
  description: text.optional(),
  detailDescription: text.optional(),
  actionPrompt: text,
});

const schema = z
  .object({
    title: text,
    unique_id: text,
    version: text,
    author: text,
    initial_message: text,
    description: text,
    longDescription: text,
    tags: list,
    avatarSrc: text,
    avatarFallback: text,
    supportRemix: flag,
    metadata,
    actions: z.array(action),
  })
  .partial();

const KNOWN = Object.keys(schema.shape);

/** The `agent.yaml` at `path`, which is shown as `file`. Throws `Broken`. */
export function readManifest(
  yaml: string,
  { path, file, entry }: { path: string; file: string; entry: string },
): { agent: CodeAgent; lineOf(key: string): number } {
  const fields = new Fields(yaml, KNOWN);
  const values = fields.read(schema);
  const { agent_routing: fit, defaultagentllm = {}, llm_role = [] } = values.metadata ?? {};
  fields.refuseSlips(Object.keys(metadata.shape), 'metadata');
  fields.refuseSlips(Object.keys(routing.shape), 'metadata', 'agent_routing');

  const orderOf = (
    given: z.output<z.ZodObject<typeof order>>,
    ...at: PropertyKey[]
  ): ModelOrder => {
    fields.refuseSlips(Object.keys(order), 'metadata', ...at);
    const { strict: isStrict = false, modelorder: models = [] } = given;
    if (!isStrict || models.length > 0) return { models, isStrict };
    throw new Broken(fields.lineOf('metadata', ...at), 'strict needs a model in modelorder.');
  };

  const name = toName(values.unique_id ?? basename(dirname(path)));
  if (!name || name.length > 64) {
    throw new Broken(fields.lineOf('unique_id'), 'unique_id needs from 1 to 64 letters or digits.');
  }
  const { title = name, description = '', version, author, longDescription, tags } = values;
  const src = avatarOf(values.avatarSrc, dirname(path));
  const unused = fields.keys.filter((key) => !KNOWN.includes(key));
  const agent: CodeAgent = {
    profile: {
      kind: 'code',
      ...{ name, title, description, file, version, author, longDescription, tags },
      greeting: values.initial_message,
      avatar: { src, fallback: values.avatarFallback },
      actions: values.actions?.map(({ name, description, detailDescription, actionPrompt }) => ({
        name,
        description,
        detail: detailDescription,
        prompt: actionPrompt,
      })),
    },
    entry,
    routing: fit && {
      onBlank: fit.worksonblankcode ?? true,
      onExisting: fit.worksonexistingcode ?? true,
      languages: fit.supportedlanguages ?? [],
      frameworks: fit.supportedframeworks ?? [],
    },
    supportsRemix: fit?.supportRemix ?? values.supportRemix ?? false,
    models: orderOf(defaultagentllm, 'defaultagentllm'),
    roles: llm_role.map(({ name, description, ...rest }, n) => ({
      name,
      description,
      ...orderOf(rest, 'llm_role', n),
    })),
    notes: [
      ...(unused.length > 0 ? [`Tenon has no use for its ${unused.join(', ')}.`] : []),
      ...(values.avatarSrc && !src ? ['Its avatarSrc is no URL, and no image in its folder.'] : []),
    ],
  };
  return { agent, lineOf: (key) => fields.lineOf(key) };
}

function avatarOf(source: string | undefined, folder: string): string | undefined {
  if (!source || /^https?:\/\//i.test(source)) return source || undefined;
  if (!statIfPresent(join(folder, source))?.isFile()) return undefined;
  const real = realPath(folder, join(folder, source));
  const isImage = /\.(png|jpe?g|gif|webp|svg)$/i.test(real);
  return isImage && isInside(realPath(folder, '.'), real) ? real : undefined;
}
