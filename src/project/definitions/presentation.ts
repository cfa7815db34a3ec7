// An agent's greeting, avatar and suggested actions. Markdown agents and manifests share these
// fields.
import { join } from 'node:path';
import * as z from 'zod';
import type { AgentProfile } from '../../core/definitions.js';
import { statIfPresent } from '../../workspace/files/folders.js';
import { isInside, realPath } from '../../workspace/paths.js';
import { text } from './fields.js';

const action = z.object({
  name: text,
  description: text.optional(),
  detailDescription: text.optional(),
  actionPrompt: text,
});

export const presentation = z
  .object({
    initial_message: text,
    avatarSrc: text,
    avatarFallback: text,
    actions: z.array(action),
  })
  .partial();

type Shown = Pick<AgentProfile, 'greeting' | 'avatar' | 'actions'>;

/** `folder` holds the agent's file. Unset fields are omitted, so that a remix inherits them. */
export function presentationOf(
  values: z.output<typeof presentation>,
  folder: string,
): { shown: Shown; notes: string[] } {
  const { initial_message: greeting, avatarSrc, avatarFallback: fallback } = values;
  const src = avatarOf(avatarSrc, folder);
  const actions = values.actions?.map(({ name, description, detailDescription, actionPrompt }) => ({
    name,
    description,
    detail: detailDescription,
    prompt: actionPrompt,
  }));
  return {
    shown: {
      ...(greeting && { greeting }),
      ...((src || fallback) && { avatar: { src, fallback } }),
      ...(actions && { actions }),
    },
    notes: avatarSrc && !src ? ['Its avatarSrc is no URL, and no image in its folder.'] : [],
  };
}

function avatarOf(source: string | undefined, folder: string): string | undefined {
  if (!source || /^https?:\/\//i.test(source)) return source || undefined;
  if (!statIfPresent(join(folder, source))?.isFile()) return undefined;
  const real = realPath(folder, join(folder, source));
  const isImage = /\.(png|jpe?g|gif|webp|svg)$/i.test(real);
  return isImage && isInside(realPath(folder, '.'), real) ? real : undefined;
}
