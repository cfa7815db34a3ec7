// Which files of a repository hold the model that was asked for.
import { basename } from 'node:path';
import { TenonError } from '../../core/errors.js';
import type { HubChoice } from './choice.js';
import { type HubEntry, type HubRequest, listRepository } from './hub.js';

/** The quantisations to try when the name gives none, best balance of size and quality first. */
const USUAL_QUANTS = ['Q4_K_M', 'Q4_K_S', 'Q4_0', 'Q5_K_M', 'Q8_0'];
const ENDING = /(?:-\d{5}-of-(\d{5}))?\.gguf$/i;

export interface HubFile {
  path: string;
  size: number;
  sha256: string;
}

/** The model's one file, or its shards in order. */
export async function findGgufFiles(request: HubRequest): Promise<HubFile[]> {
  const { choice } = request;
  const weights = (await listRepository(request)).flatMap((entry) => asWeights(entry, choice));
  const stemOf = ({ path }: HubFile): string => path.replace(ENDING, '');
  const stem = chooseStem(choice, [...new Set(weights.map(stemOf))]);
  const shards = weights.filter((file) => stemOf(file) === stem);
  // Some repositories hold the same model both whole and in shards.
  const whole = shards.find(({ path }) => !ENDING.exec(path)?.[1]);
  return whole ? [whole] : shards.sort((a, b) => a.path.localeCompare(b.path));
}

function chooseStem({ repo, quant }: HubChoice, stems: string[]): string {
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

function asWeights({ path, lfs }: HubEntry, { repo }: HubChoice): HubFile[] {
  // A projector for images (mmproj) is a GGUF file too, but not a model.
  if (!lfs || !ENDING.test(path) || /mmproj/i.test(path)) return [];
  // The digest becomes a file name on disk. The hub masks it for users who may not download.
  if (/^[0-9a-f]{64}$/.test(lfs.oid)) return [{ path, size: lfs.size, sha256: lfs.oid }];
  throw new Error(`${repo} is gated. Accept its terms on the hub, and set HF_TOKEN.`);
}
