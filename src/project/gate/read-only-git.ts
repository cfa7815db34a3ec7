import { dirname, join } from 'node:path';
import { isPresent } from '../../workspace/files/folders.js';
import { areObjects, namesInPatch, programRunBy } from '../../workspace/git/foresee.js';
import { inspectingGit } from '../../workspace/git/inspect.js';
import { isInside } from '../../workspace/paths.js';
import { type Argument, type Call, notKnown, oneWord, parseOptions } from './options.js';
import type { Reach } from './reach.js';
import { GIT_ACTIONS, GIT_PATCHES, GIT_SUMMARIES } from './read-only-table.js';
import { isSecretFile } from './secrets.js';

/** A file at a revision, such as `HEAD~1:src/app.ts`. Two dots could make it a range. */
const FILE_AT_REVISION = /^(?!.*\.\.)[\w./~^@-]+:/s;

/** Throws, saying why, unless git would only read the project's own repository, and no secret. */
export async function checkGit(args: Argument[], reach: Reach): Promise<void> {
  const [action = '', ...words] = args.map(oneWord);
  if (action === '--no-pager') return checkGit(args.slice(1), reach);
  if (action === '-C') return checkGit(args.slice(2), reach.enter(words[0] ?? ''));
  const usage = GIT_ACTIONS.get(action);
  if (!usage) throw notKnown('it');
  const { place, env, signal } = reach.situation;
  if (hasOtherRepository(place.root, reach.folder)) {
    throw new Error(
      "git runs programs that a repository's config names, and this is not the project's",
    );
  }

  const call = parseOptions(args.slice(1), usage.options);
  for (const { value } of call.operands) {
    if (usage.operands === 'none' || value.startsWith(':')) throw notKnown(value);
    reach.checkName(value);
    if (usage.operands !== 'contents') continue;
    for (const path of [value, value.slice(value.lastIndexOf(':') + 1)]) reach.checkContents(path);
  }

  const git = await inspectingGit({ root: place.root, env, signal });
  const program = await programRunBy(git, place.root, action);
  if (program) throw new Error(`git would run the program that this repository has as ${program}`);

  // Only git knows which files a patch covers. The checks above make it safe to ask.
  if (!printsPatch(action, call)) return;
  const operands = call.operands.map(({ value }) => value);
  const namesFiles = action === 'show' && !words.includes('--') && areFilesAtRevisions(operands);
  if (namesFiles && (await areObjects(git, reach.folder, operands))) return;
  const secret = (await namesInPatch(git, reach.folder, action, words)).find(isSecretFile);
  if (secret) throw new Error(`it would show ${secret}, which may hold secrets`);
}

function printsPatch(action: string, { options }: Call): boolean {
  const hasAny = (names: string) => names.split(' ').some((name) => options.has(name));
  return hasAny(GIT_PATCHES) || (['diff', 'show'].includes(action) && !hasAny(GIT_SUMMARIES));
}

function areFilesAtRevisions(operands: string[]): boolean {
  return operands.length > 0 && operands.every((operand) => FILE_AT_REVISION.test(operand));
}

/** Whether git, started in `folder`, could take anything but `root/.git` for its repository. */
function hasOtherRepository(root: string, folder: string): boolean {
  if (!isInside(root, folder)) return true;
  const has = (name: string) => isPresent(join(folder, name));
  if (has('HEAD')) return true;
  return folder !== root && (has('.git') || hasOtherRepository(root, dirname(folder)));
}
