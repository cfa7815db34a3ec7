import type { CommandArgument, WordPart } from 'unbash';

/** A word of a command line, without its quotes. */
export interface ShellWord {
  value: string;
  /** A `glob` expands only `*` and `?`. The value of a `dynamic` word is not known in advance. */
  kind: 'literal' | 'glob' | 'dynamic';
}

export const UNKNOWN_WORD: ShellWord = { value: '$', kind: 'dynamic' };

/** `harmless` names an expansion to treat as plain text. */
export function toShellWord(node: CommandArgument, harmless?: string): ShellWord {
  if (node.type === 'Assignment') {
    if (node.value.type !== 'Word' || node.index || node.append) return UNKNOWN_WORD;
    const { value, kind } = toShellWord(node.value);
    return { value: `${node.name}=${value}`, kind };
  }
  const leaves = (node.parts ?? []).flatMap((part): readonly WordPart[] =>
    part.type === 'DoubleQuoted' ? part.parts : [part],
  );
  const expansions = leaves.filter(
    (leaf) => leaf.type !== 'Literal' && leaf.type !== 'SingleQuoted' && leaf.text !== harmless,
  );
  const isGlob = expansions.every((leaf) => leaf.type === 'Glob' && leaf.kind !== 'bracket');
  if (!isGlob || mayExpand(node.text)) return { value: node.value, kind: 'dynamic' };
  return { value: node.value, kind: expansions.length > 0 ? 'glob' : 'literal' };
}

/** The parser ignores tildes, and may differ from bash in edge cases of brackets and braces. */
function mayExpand(text: string): boolean {
  const unquoted = text.replaceAll('\\\n', '').replace(/\\.|'[^']*'|"(\\.|[^"\\])*"/gs, '_');
  return (
    /(^|[=:])~/.test(unquoted) ||
    /^[^[]*\[.*\]/s.test(unquoted) ||
    /^[^{]*\{.*(,|\.\.)/s.test(unquoted)
  );
}
