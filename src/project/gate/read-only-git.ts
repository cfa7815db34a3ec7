import { hasOtherRepository, namesInPatch } from '../../workspace/commands/survey.js';
import { type Argument, type Call, notKnown, parseOptions, textOf } from './options.js';
import type { Reach } from './reach.js';
import { GIT_ACTIONS, GIT_PATCHES, GIT_SUMMARIES } from './read-only-table.js';
import { isSecretFile } from './secrets.js';

/** A file at a revision, such as `HEAD~1:src/app.ts`. */
const FILE_AT_REVISION = /^[\w./~^@-]+:/;

/** Throws, saying why, unless git would only read the project's own repository, and no secret. */
export async function checkGit(args: Argument[], reach: Reach): Promise<void> {
  const [action = '', ...words] = args.map(textOf);
  if (action === '--no-pager') return checkGit(args.slice(1), reach);
  if (action === '-C') return checkGit(args.slice(2), reach.enter(words[0] ?? ''));
  const usage = GIT_ACTIONS.get(action);
  if (!usage) throw notKnown('it');
  if (hasOtherRepository(reach.situation.place.root, reach.folder)) {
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

  // Only git knows which files a patch covers. The checks above make it safe to ask.
  if (!printsPatch(action, call)) return;
  const secret = (await namesInPatch(reach.folder, action, words)).find(isSecretFile);
  if (secret) throw new Error(`it would show ${secret}, which may hold secrets`);
}

function printsPatch(action: string, { options, operands }: Call): boolean {
  const hasAny = (names: string) => names.split(' ').some((name) => options.has(name));
  if (hasAny(GIT_PATCHES)) return true;
  const showsFiles =
    operands.length > 0 && operands.every(({ value }) => FILE_AT_REVISION.test(value));
  return (action === 'diff' || (action === 'show' && !showsFiles)) && !hasAny(GIT_SUMMARIES);
}
