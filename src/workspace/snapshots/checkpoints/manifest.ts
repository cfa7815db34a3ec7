// A checkpoint's manifest lists what a checkout of its staged tree lacks: refs and unstaged files.
// This is a stored format: JSON, encoded as Latin-1.
import * as z from 'zod';
import { TenonError } from '../../../core/errors.js';
import { objectIdsIn } from '../refs.js';
import { parseJson } from '../store.js';

const VERSION = 1;

const objectId = z.string().regex(/^[\da-f]{40}$/);

const schema = z.object({
  version: z.literal(VERSION).default(VERSION),
  /** Pairs of name and value. */
  refs: z.array(z.tuple([z.string(), z.string()])),
  /** The boundary commits of a shallow clone, whose parents were not fetched. */
  shallow: z.array(objectId).default([]),
  removed: z.array(z.string()),
  files: z.array(
    z.object({ name: z.string(), kind: z.enum(['file', 'link']), id: objectId, mode: z.int() }),
  ),
});

export type Manifest = Omit<z.infer<typeof schema>, 'version'>;

export function formatManifest(manifest: Manifest): string {
  return JSON.stringify({ version: VERSION, ...manifest });
}

export function parseManifest(text: string): Manifest {
  const json = parseJson(text);
  const { data } = schema.safeParse(json);
  if (data) return data;
  const { version } = z.object({ version: z.number() }).safeParse(json).data ?? { version: 0 };
  throw new TenonError(
    'store',
    version > VERSION
      ? `A newer Tenon wrote this thread's checkpoint (format ${version}). Upgrade Tenon.`
      : "The list of files in this thread's checkpoint is damaged.",
  );
}

/** The ids of the git objects that the manifest refers to. */
export function objectsIn({ refs, files }: Manifest): string[] {
  return [...refs.flatMap(([, value]) => objectIdsIn(value)), ...files.map(({ id }) => id)];
}
