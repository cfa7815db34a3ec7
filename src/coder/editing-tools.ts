// A model edits best with the tools that it was trained on.
import type { Model } from '../core/model.js';
import type { Tool } from '../core/tool.js';

const PATCH = ['apply_patch'];
const REPLACE = ['edit_file', 'write_file'];

/** The first row that matches a model's name decides. Other models get `REPLACE`. */
const FAMILIES: { models: RegExp; tools: string[] }[] = [
  { models: /\b(gpt-(4\.1|[5-9]|1\d)|codex|o[34])\b/i, tools: PATCH },
];

/**
 * Lists only the editing tools of the model's family. A call to one of the others still runs.
 * `isNamed` tells whether the user asked for a tool by name.
 */
export function withEditingToolsFor(
  { id, like = id }: Model,
  tools: readonly Tool[],
  isNamed: (name: string) => boolean,
): readonly Tool[] {
  const hasAll = (names: string[]) => names.every((name) => tools.some((it) => it.name === name));
  // Whoever removed one of the other tools would not expect a patch to do its work.
  if (!hasAll(REPLACE)) return tools.filter(({ name }) => !PATCH.includes(name) || isNamed(name));
  const modelName = like.slice(like.lastIndexOf('/') + 1);
  const wanted = FAMILIES.find(({ models }) => models.test(modelName))?.tools ?? REPLACE;
  if (!hasAll(wanted)) return tools;
  const unwanted = [...PATCH, ...REPLACE].filter((name) => !wanted.includes(name));
  return tools.map((tool) => (unwanted.includes(tool.name) ? { ...tool, isUnlisted: true } : tool));
}
