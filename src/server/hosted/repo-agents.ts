// The agents of hosted threads: a repository's Markdown ones, and the server's own.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, extname, isAbsolute, join } from 'node:path';
import type { Definitions } from '../../core/definitions.js';
import { readDefinitions } from '../../project/definitions/definitions.js';
import { withoutCode } from '../../threads/hybrid/restricted-project.js';
import { runServerGit, type ServerRepository } from './server-git.js';

const FOLDERS = ['.tenon/agents', '.claude/agents', '.github/agents'];
const MOST = { files: 300, bytes: 200_000 };

/** A regular file, and so no link, of Markdown or an image. */
const ENTRY = /^100\d+ blob (\w+) +(\d+)\t(.*\.(?:md|png|jpe?g|gif|webp|svg))$/is;

/** Merges the two. A repository's agent cannot replace a server's agent of the same name. */
export function withServerAgents(repo: Definitions, own: Definitions): Definitions {
  const taken = new Set(
    [...own.markdownAgents, ...own.codeAgents].map(({ profile }) => profile.name),
  );
  const others = repo.markdownAgents.filter(({ profile }) => !taken.has(profile.name));
  const problems = [...new Set([...own.problems, ...repo.problems])];
  return {
    ...own,
    markdownAgents: [...own.markdownAgents, ...others],
    skills: repo.skills,
    problems,
  };
}

/** For a list to choose from, before any workspace exists. The files are only parsed. */
export async function agentsAt(repository: ServerRepository, commit: string): Promise<Definitions> {
  const listing = await repository.run(['ls-tree', '-r', '-z', '--long', commit, '--', ...FOLDERS]);
  const root = mkdtempSync(join(tmpdir(), 'tenon-agents-'));
  try {
    for (const entry of listing
      .split('\0')
      .filter((it) => ENTRY.test(it))
      .slice(0, MOST.files)) {
      const [, id = '', size, path = ''] = ENTRY.exec(entry) ?? [];
      if (Number(size) > MOST.bytes || path.split('/').includes('..')) continue;
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(
        join(root, path),
        (await runServerGit(repository.folder, ['cat-file', 'blob', id], {})).stdout,
      );
    }
    return withImages(
      withoutCode(await readDefinitions({ root, home: join(root, 'none') }, false)),
    );
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

/** Puts each avatar's file into a data URL, so that a page need fetch nothing, and learns no path. */
export function withImages(definitions: Definitions): Definitions {
  const all = structuredClone(definitions);
  for (const { profile } of [...all.markdownAgents, ...all.codeAgents]) {
    const { src = '' } = profile.avatar ?? {};
    if (!profile.avatar || !isAbsolute(src)) continue;
    const kind = extname(src)
      .slice(1)
      .toLowerCase()
      .replace('jpg', 'jpeg')
      .replace('svg', 'svg+xml');
    profile.avatar.src =
      statSync(src).size > MOST.bytes
        ? undefined
        : `data:image/${kind};base64,${readFileSync(src, 'base64')}`;
  }
  return all;
}
