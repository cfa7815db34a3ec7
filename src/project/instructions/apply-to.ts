// Parses the `applyTo` globs of an `.instructions.md` file. Import this module lazily, because it
// loads the YAML parser. A dynamic `import('yaml')` has only a default export once bundled.
import { parseDocument } from 'yaml';
import * as z from 'zod';

const FRONT_MATTER = /^(\s*---[ \t]*\n(?:.*?\n)??)(?:---|\.\.\.)[ \t]*(?:\n|$)/s;
/**
 * Matches only the `applyTo` entry and its continuation lines. Other keys are often invalid YAML.
 */
const ENTRY = /(?<=^|\n)([ \t]*)["']?applyTo["']?[ \t]*:(.*(?:\n(?:\1[ \t\]#-].*|(?=\n)))*)/i;

// People leave globs unquoted, though YAML reads `*` as an alias and braces as a map. Private-use
// characters replace them during parsing.
const SPECIAL = '*{}!';
const PLACEHOLDERS = '\ue000\ue001\ue002\ue003';

/** The message is meant to follow the file's name, as in "has no applyTo". */
export class ApplyToError extends Error {}

/** The text of an `.instructions.md` file without its front matter. */
export function bodyOf(markdown: string): string {
  return markdown.replace(FRONT_MATTER, '');
}

/** The globs in the front matter's `applyTo`. Throws, with the line, if there are none. */
export function globsOf(markdown: string): string[] {
  const entry = ENTRY.exec(FRONT_MATTER.exec(markdown)?.[1] ?? '');
  if (!entry) throw new ApplyToError('has no applyTo in its front matter; "**" means every file');
  const value = translate(entry[2] ?? '', SPECIAL, PLACEHOLDERS);
  // Treat `"a", "b"` as a list without its brackets.
  const isBareList = /^ *(["']).*?\1 *,/.test(value);
  const document = parseDocument(isBareList ? `[${value}\n]` : `key: ${value}`);
  const parsed: unknown = isBareList ? document.toJS() : document.toJS()?.key;
  const texts = z.array(z.string()).safeParse([parsed].flat());
  const globs = splitGlobs(translate(texts.data?.join(',') ?? '', PLACEHOLDERS, SPECIAL));
  if (document.errors.length === 0 && globs.length > 0) return globs;
  const line = markdown.slice(0, entry.index).split('\n').length;
  throw new ApplyToError(`has an applyTo on line ${line} that is not a glob or a list of globs`);
}

export function coversEverything(globs: string[]): boolean {
  const isAll = (glob: string): boolean => ['*', '**', '**/*'].includes(glob);
  return globs.some(isAll) && !globs.some((glob) => glob.startsWith('!'));
}

/** Splits at commas and line breaks, except inside braces. */
function splitGlobs(text: string): string[] {
  const globs = [''];
  let depth = 0;
  for (const character of text.replace(/,\s+/g, ',')) {
    if (character === '{') depth++;
    if (character === '}') depth--;
    if (depth <= 0 && ',\n'.includes(character)) globs.push('');
    else globs[globs.length - 1] += character;
  }
  return globs.map((glob) => glob.trim()).filter((glob) => glob !== '');
}

function translate(text: string, from: string, to: string): string {
  return Array.from(text, (character) => to[from.indexOf(character)] ?? character).join('');
}
