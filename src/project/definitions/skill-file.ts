import { basename, dirname } from 'node:path';
import * as z from 'zod';
import { preview } from '../../core/clip.js';
import type { Skill } from '../../core/definitions.js';
import { flag, readFrontMatter, text } from './fields.js';

/** The limit in the Agent Skills format. */
const MAX_DESCRIPTION = 1_024;

const schema = z.object({
  name: text.optional(),
  description: text,
  'disable-model-invocation': flag.optional(),
});

/** Parses a SKILL.md. `file` is the path to show. Throws `DefinitionError`. */
export function readSkillFile(markdown: string, file: string): { skill: Skill; body: string } {
  const { fields, body } = readFrontMatter(markdown, Object.keys(schema.shape));
  const values = fields.read(schema);
  const name = fields.nameFrom(values.name ?? basename(dirname(file)), 'name');
  const description = preview(values.description, MAX_DESCRIPTION);
  const isManual = values['disable-model-invocation'];
  return { skill: { name, description, file, ...(isManual && { isManual }) }, body };
}
