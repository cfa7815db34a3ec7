import { dirname, join } from 'node:path';
import { isPresent } from '../../workspace/files/folders.js';
import { areObjects, namesInPatch, programRunBy } from '../../workspace/git/predict-command.js';
import { readOnlyGit } from '../../workspace/git/read-only.js';
import { isInside } from '../../workspace/paths.js';
import { type Argument, notKnown, oneWord, type ParsedArguments, parseOptions } from './options.js';
import type { PathChecker } from './path-checker.js';
import { GIT_ACTIONS, GIT_PATCHES, GIT_SUMMARIES } from './read-only-table.js';
import { isSecretFile } from './secrets.js';

/** A file at a revision, such as `HEAD~1:src/app.ts`. With `..` it could be a range. */
const FILE_AT_REVISION = /^(?!.*\.\.)[\w./~^@-]+:/s;

/**
 * Throws the reason unless git would only read the project's own repository, and show no secret.
 */
export async function checkGit(args: Argument[], checker: PathChecker): Promise<void> {
  const [action = '', ...words] = args.map(oneWord);
  if (action === '--no-pager') return checkGit(args.slice(1), checker);
  if (action === '-C') return checkGit(args.slice(2), checker.enter(words[0] ?? ''));
  const usage = GIT_ACTIONS.get(action);
  if (!usage) throw notKnown('it');
  const { place, env, signal } = checker.context;
  if (hasOtherRepository(place.root, checker.folder)) {
    throw new Error(
      "git runs programs that a repository's config names, and this is not the project's",
    );
  }

  const parsed = parseOptions(args.slice(1), usage.options);
  for (const { value } of parsed.operands) {
    if (usage.operands === 'none' || value.startsWith(':')) throw notKnown(value);
    checker.checkName(value);
    if (usage.operands !== 'contents') continue;
    for (const path of [value, value.slice(value.lastIndexOf(':') + 1)])
      checker.checkContents(path);
  }

  const git = await readOnlyGit({ root: place.root, env, signal });
  const program = await programRunBy(git, place.root, action);
  if (program) throw new Error(`git would run the program that this repository has as ${program}`);

  // Only git knows which files a patch covers. The checks above make it safe to run git to find
  // out.
  if (!printsPatch(action, parsed)) return;
  const operands = parsed.operands.map(({ value }) => value);
  const namesFiles = action === 'show' && !words.includes('--') && areFilesAtRevisions(operands);
  if (namesFiles && (await areObjects(git, checker.folder, operands))) return;
  const secret = (await namesInPatch(git, checker.folder, action, words)).find(isSecretFile);
  if (secret) throw new Error(`it would show ${secret}, which may hold secrets`);
}

function printsPatch(action: string, { options }: ParsedArguments): boolean {
  const hasAny = (names: string) => names.split(' ').some((name) => options.has(name));
  return hasAny(GIT_PATCHES) || (['diff', 'show'].includes(action) && !hasAny(GIT_SUMMARIES));
}

function areFilesAtRevisions(operands: string[]): boolean {
  return operands.length > 0 && operands.every((operand) => FILE_AT_REVISION.test(operand));
}

/** Whether git, started in `folder`, could use any repository other than `root/.git`. */
function hasOtherRepository(root: string, folder: string): boolean {
  if (!isInside(root, folder)) return true;
  const has = (name: string) => isPresent(join(folder, name));
  if (has('HEAD')) return true;
  return folder !== root && (has('.git') || hasOtherRepository(root, dirname(folder)));
}
