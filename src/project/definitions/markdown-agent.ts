import { basename, dirname } from 'node:path';
import * as z from 'zod';
import { type MarkdownAgent, type ToolLimit, toName } from '../../core/definitions.js';
import { EFFORTS } from '../../core/model.js';
import { Broken } from './broken.js';
import { flag, list, readFrontMatter, text } from './fields.js';
import { toOurTools } from './foreign-tools.js';
import { presentation, presentationOf } from './presentation.js';

const CODEBOLTS_BASE = 'base-coding-agent';

const STEPS = 'must be a whole number above 0';
const steps = z
  .union(
    [
      z.number(),
      z
        .string()
        .regex(/^ *\d+ *$/, STEPS)
        .transform(Number),
    ],
    STEPS,
  )
  .pipe(z.int(STEPS).min(1, STEPS));
const effort = text
  .transform((level) => (/^minimal$/i.test(level) ? 'low' : level.toLowerCase()))
  .pipe(z.enum(EFFORTS, `must be one of ${EFFORTS.join(', ')}`));

/** Where two fields mean the same, the second is Claude Code's or Copilot's. */
const schema = z
  .object({
    name: text,
    description: text,
    version: text,
    model: list,
    provider: text,
    tools: z.union(
      [list, z.record(z.string(), flag)],
      'must be a list, such as [read_file, search]',
    ),
    'allowed-tools': list,
    disallowedTools: list,
    skills: list,
    maxSteps: steps,
    maxTurns: steps,
    reasoningEffort: effort,
    effort,
    remixedFromId: text,
    remixedFromTitle: text,
    permissionMode: text,
    'disable-model-invocation': flag,
    infer: flag,
    ...presentation.shape,
  })
  .partial();

type Values = z.output<typeof schema>;

const KNOWN = Object.keys(schema.shape);
/** They only decorate, so nobody needs to hear that they do nothing here. */
const HARMLESS = /^(color|author|tags|license|metadata|target|argument-hint|\w+At|id)$/;

/** `file` is the path to show. Throws `Broken`. */
export function readMarkdownAgent(
  markdown: string,
  { path, file }: { path: string; file: string },
  isTrusted: boolean,
): { agent: MarkdownAgent; lineOf(key: string): number } {
  const isCopilot = file.startsWith('.github/');
  const isBare = file.endsWith('.agent.md') && !/^---[ \t]*$/m.test(markdown);
  const { fields, body } = readFrontMatter(isBare ? `---\n---\n${markdown}` : markdown, KNOWN);
  const values = fields.read(schema);
  if (values.tools && values['allowed-tools']) {
    throw new Broken(
      fields.lineOf('allowed-tools'),
      'it has both tools and allowed-tools. Keep one.',
    );
  }
  const stem = basename(file).replace(/(\.agent|\.chatmode)?\.md$/i, '');
  // To Copilot, `name` is only for display.
  const name = fields.nameFrom(isCopilot ? stem : (values.name ?? stem), 'name');
  const { description = '', version, remixedFromId: base, remixedFromTitle } = values;
  const remixOf = base && {
    name: base === CODEBOLTS_BASE ? 'agent' : toName(base),
    title: remixedFromTitle,
  };
  const { tools, notes } = toolsOf(values, isCopilot);
  const unused = fields.keys.filter((key) => !KNOWN.includes(key) && !HARMLESS.test(key));
  if (unused.length > 0) notes.push(`Tenon has no use for its ${unused.join(', ')}.`);
  if (fields.keys.includes('tools') && !values.tools)
    notes.push('Its tools are blank, so it has them all. For none, write [].');
  const { shown, notes: more } = presentationOf(values, dirname(path));
  notes.push(...more);
  const title = values.name ?? stem;
  const agent: MarkdownAgent = {
    profile: {
      kind: 'markdown',
      name,
      title,
      description: description.trim(),
      file,
      version,
      remixOf: remixOf || undefined,
      ...shown,
    },
    instructions: body,
    models: modelsOf(values),
    tools,
    skills: values.skills ?? [],
    maxSteps: values.maxSteps ?? values.maxTurns,
    effort: values.reasoningEffort ?? values.effort,
    isReadOnly: values.permissionMode?.trim().toLowerCase() === 'plan',
    isManual: values['disable-model-invocation'] ?? values.infer === false,
    isTrusted,
    notes,
  };
  return { agent, lineOf: (key) => fields.lineOf(key) };
}

function modelsOf({ model = [], provider }: Values): string[] {
  const named = model.filter((name) => !/^(inherit|auto|default)$/i.test(name));
  const prefix = provider && `${provider.trim().toLowerCase()}/`;
  if (!prefix) return named;
  if (named.length === 0) return [prefix];
  return named.map((name) => (name.startsWith(prefix) ? name : prefix + name));
}

function toolsOf(values: Values, isCopilot: boolean): { tools: ToolLimit; notes: string[] } {
  const { tools: given, 'allowed-tools': allowed, disallowedTools = [] } = values;
  const switches = Array.isArray(given) ? {} : (given ?? {});
  const [on, off] = [true, false].map((it) =>
    Object.keys(switches).filter((key) => switches[key] === it),
  );
  // `{ write: false }` takes one away, and `{ read: true }` gives just that.
  const isList = on?.length && off?.every((name) => name === '*');
  const tools = (Array.isArray(given) ? given : isList ? on : allowed)?.flatMap(words);
  const ours = (entry: string) => toOurTools(entry.split('(')[0] ?? '', isCopilot);
  const except = [...disallowedTools, ...((!isList && off) || [])].flatMap(words).flatMap(ours);
  if (!tools) return { tools: { except }, notes: [] };

  // The whole tool would be more than `Bash(git diff:*)` gives. A child is never more than its parent.
  const isPart = (entry: string) => entry.includes('(') && !ours(entry).includes('delegate');
  const notes = tools
    .filter(isPart)
    .map((entry) => `Tenon cannot give a part of a tool, so it left out ${entry}.`);
  return { tools: { only: tools.filter((it) => !isPart(it)).flatMap(ours), except }, notes };
}

/** `Read Grep` is two tools, and `Bash (git diff)` is one. */
function words(entry: string): string[] {
  return (
    entry
      .replace(/\s+/g, ' ')
      .replaceAll(' (', '(')
      .match(/[^ (]+(?:\([^)]*\)?)?/g) ?? []
  );
}
