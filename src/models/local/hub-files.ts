// Which files of a repository hold the model that was asked for.
import { basename } from 'node:path';
import * as z from 'zod';
import { withDeadline } from '../../core/abort.js';
import { TenonError } from '../../core/errors.js';
import { HttpError } from '../../system/http.js';
import { readText } from '../../system/http-body.js';
import { tryParse } from '../json-text.js';
import type { Environment, HubChoice } from './choice.js';
import { getFromHub, hubUrl } from './hub.js';

const LISTING_MS = 60_000;
const PAGE_CHARACTERS = 8_000_000;
const MOST_PAGES = 10;

/** For a name without one, from the best balance of size and quality. */
const USUAL_QUANTS = ['Q4_K_M', 'Q4_K_S', 'Q4_0', 'Q5_K_M', 'Q8_0'];
const ENDING = /(?:-\d{5}-of-(\d{5}))?\.gguf$/i;

export interface HubFile {
  path: string;
  size: number;
  sha256: string;
}

const page = z.array(
  z.object({
    path: z.string(),
    lfs: z.object({ oid: z.string(), size: z.number().int().nonnegative() }).nullish(),
  }),
);

/** One file, or the parts of one in order. */
export async function findOnHub(
  choice: HubChoice,
  env: Environment,
  outer: AbortSignal,
): Promise<HubFile[]> {
  const reason = `the hub did not list the files of ${choice.repo} in ${LISTING_MS / 1000} s. Try again later.`;
  const files = await withDeadline({ ms: LISTING_MS, reason, signal: outer }, (signal) =>
    listFiles(choice, env, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      if (!(error instanceof HttpError)) throw error;
      throw new Error(
        `${error.message}. Its first use needs the network, or a mirror in HF_ENDPOINT.`,
      );
    }),
  );
  // A projector for images is a GGUF file too, and no model.
  const weights = files.filter(({ path }) => ENDING.test(path) && !/mmproj/i.test(path));
  const stemOf = ({ path }: HubFile): string => path.replace(ENDING, '');
  const stem = pick(choice, [...new Set(weights.map(stemOf))]);
  const parts = weights.filter((file) => stemOf(file) === stem);
  // Some repositories hold the same model both whole and in parts.
  const whole = parts.find(({ path }) => !ENDING.exec(path)?.[1]);
  return whole ? [whole] : parts.sort((a, b) => a.path.localeCompare(b.path));
}

function pick({ repo, quant }: HubChoice, stems: string[]): string {
  const byLength = stems.toSorted((a, b) => a.length - b.length);
  const endingIn = (wanted: string): string | undefined =>
    byLength.find(
      (stem) =>
        /(^|[-._/])$/.test(stem.slice(0, -wanted.length)) && stem.toUpperCase().endsWith(wanted),
    );
  const usual = USUAL_QUANTS.map(endingIn).find(Boolean) ?? (stems.length === 1 && stems[0]);
  const stem = quant ? endingIn(quant) : usual;
  if (stem) return stem;
  if (stems.length === 0) {
    const advice = 'Choose a repository that has one: their names usually end in -GGUF.';
    throw new TenonError('usage', `${repo} has no GGUF file. ${advice}`);
  }
  const offered = [...new Set(stems.map((each) => basename(each).replace(/^.*[-.]/, '')))];
  const advice = `Write local/${repo}:QUANT with one of ${offered.slice(0, 40).join(', ')}.`;
  throw new TenonError('usage', `${repo} has no ${quant ?? USUAL_QUANTS[0]} file. ${advice}`);
}

async function listFiles(
  choice: HubChoice,
  env: Environment,
  signal: AbortSignal,
): Promise<HubFile[]> {
  const files: HubFile[] = [];
  let url = hubUrl(env, `api/models/${choice.repo}/tree/${choice.revision}?recursive=true`);
  for (let pages = 0; pages < MOST_PAGES; pages++) {
    const { body, headers } = await getFromHub(url, { choice, env, signal });
    const entries = page.safeParse(tryParse(await readText(body, PAGE_CHARACTERS))).data;
    if (!entries) throw new Error(`${url.host} sent no list of files. Check HF_ENDPOINT.`);
    for (const { path, lfs } of entries) {
      // The digest names a file of ours. The hub hides it from those who may not download.
      if (lfs && /^[0-9a-f]{64}$/.test(lfs.oid))
        files.push({ path, size: lfs.size, sha256: lfs.oid });
      else if (lfs && ENDING.test(path)) {
        throw new Error(`${choice.repo} is gated. Accept its terms on the hub, and set HF_TOKEN.`);
      }
    }
    const [, next] = /<([^>]+)>;\s*rel="next"/.exec(String(headers.link)) ?? [];
    if (!next) break;
    url = new URL(next, url);
  }
  return files;
}
