// Checks a pack from a thread's sandbox before it replaces the packs that are stored.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { preview } from '../../core/clip.js';
import { TenonError } from '../../core/errors.js';
import { objectsIn, parseManifest } from '../../workspace/snapshots/checkpoints/manifest.js';
import { toList } from '../../workspace/snapshots/run-git.js';
import type { Checkpoint } from '../data/checkouts.js';
import { runServerGit, ServerRepository } from './server-git.js';

export interface ScratchRepository {
  /** A path for a temporary repository. */
  folder: string;
  /** The commit that every machine fetches, and a folder of objects that has it. */
  base: string;
  baseObjects: string;
}

/** Throws unless the pack is sound and, with the base, has every object that a rebuild needs. */
export async function verifyWholePack(
  pack: Buffer,
  { tree, staged, manifest: manifestId, head, tip }: Checkpoint,
  { folder, base, baseObjects }: ScratchRepository,
): Promise<void> {
  const git = async (args: string[], input: Buffer | string = ''): Promise<string> => {
    const bytes = typeof input === 'string' ? Buffer.from(input) : input;
    const { code, stdout, stderr } = await runServerGit(folder, args, { input: [bytes] });
    if (code === 0) return stdout.toString('latin1');
    throw new TenonError('failed', `The checkpoint is not sound: ${preview(stderr, 500)}`);
  };
  const assertComplete = (ids: string[]) =>
    git(['rev-list', '--objects', '--quiet', '--stdin'], toList([...ids, `^${base}`]));
  const remove = () => rmSync(folder, { recursive: true, force: true });

  remove();
  try {
    // The thread's own repository would not do, since it has the objects of the earlier packs.
    await new ServerRepository(folder).ensure((fresh) => {
      mkdirSync(join(fresh, 'objects/info'), { recursive: true });
      writeFileSync(join(fresh, 'objects/info/alternates'), `${baseObjects}\n`);
    });
    await git(['index-pack', '--stdin', '--fix-thin'], pack);
    const manifest = parseManifest(await git(['cat-file', 'blob', manifestId]));
    // Only the agent's own refs may have a shallow history.
    await assertComplete([tip]);
    writeFileSync(join(folder, 'shallow'), toList(manifest.shallow));
    await assertComplete([tree, staged, head, ...objectsIn(manifest)]);
  } finally {
    remove();
  }
}
