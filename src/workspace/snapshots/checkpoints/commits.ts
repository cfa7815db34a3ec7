// Writes a checkpoint as three git commits. Each has its counterpart in the previous checkpoint as
// its parent, so git packs only what is new.

import { type Git, quoted, toList } from '../run-git.js';
import { fileNameFor } from '../store-folder.js';
import type { UnstagedChanges } from './types.js';

const BRANCH = 'refs/checkpoint';
/** The names by which the script for `git fast-import` refers to the commits. */
const MARKS = { staged: ':1', changes: ':2', rest: ':3' };

/**
 * `staged` has what is staged, `changes` has all changes, and `rest` has the manifest and the
 * contents that the other two lack.
 */
export type Commits = Record<keyof typeof MARKS, string>;

/**
 * Returns the commits, and the tree of all changes. `manifest` is the id of the manifest's blob.
 */
export async function writeCommits(
  git: Git,
  { staged, files, removed }: UnstagedChanges,
  manifest: string,
  parents: Commits,
): Promise<{ commits: Commits; tree: string }> {
  const committer = `committer Tenon <> ${Math.floor(Date.now() / 1000)} +0000`;
  const commit = (name: keyof Commits, changes: string[]): string[] => [
    `commit ${BRANCH}\nmark ${MARKS[name]}\n${committer}\ndata 0\nfrom ${parents[name]}`,
    ...changes,
    '',
    `progress ${name}\nget-mark ${MARKS[name]}`,
  ];
  const fromStaged = `M 040000 ${staged} ""`;
  const notInTrees = files.filter(({ entry, treeEntry }) => !treeEntry?.endsWith(` ${entry.id}`));
  const script = [
    ...commit('staged', [fromStaged]),
    ...commit('changes', [
      fromStaged,
      ...removed.map((name) => `D ${quoted(name)}`),
      ...files.flatMap(({ name, treeEntry }) =>
        treeEntry ? `M ${treeEntry} ${quoted(name)}` : [],
      ),
    ]),
    ...commit('rest', [
      'deleteall',
      `M 100644 ${manifest} manifest`,
      ...notInTrees.map(({ name, entry }) => `M 100644 ${entry.id} ${fileNameFor(name)}`),
    ]),
    `progress tree\nls ${MARKS.changes} ""`,
    // Without this, git would store the ref.
    `reset ${BRANCH}`,
  ];
  const output = await git(['fast-import', '--quiet'], { input: toList(script) });
  // Git echoes each `progress` line, so the line labels the answer that follows it.
  const idOf = (label: keyof Commits | 'tree'): string =>
    new RegExp(`^progress ${label}\n.*?([\\da-f]{40})`, 'm').exec(output)?.[1] ?? '';
  return {
    commits: { staged: idOf('staged'), changes: idOf('changes'), rest: idOf('rest') },
    tree: idOf('tree'),
  };
}
