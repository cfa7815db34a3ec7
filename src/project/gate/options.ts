// Parses a command's arguments against a list of allowed options.

/** An argument. If it is a glob, `matches` has the paths that it expands to. */
export interface Argument {
  value: string;
  matches: string[];
}

export interface ParsedArguments {
  /** Each option that was given, with its values. */
  options: Map<string, string[]>;
  operands: Argument[];
  /** Values of options that come after an operand. BSD programs treat these as files. */
  trailingValues: string[];
}

/** Splits arguments as `getopt` does, and throws on any option that `allowed` does not list. */
export function parseOptions(args: Argument[], allowed: string): ParsedArguments {
  const known = new Set(allowed.split(/\s+/));
  const parsed: ParsedArguments = { options: new Map(), operands: [], trailingValues: [] };
  const queue = [...args];
  for (let arg = queue.shift(); arg; arg = queue.shift()) {
    if (arg.value === '--') parsed.operands.push(...queue.splice(0));
    else if (!/^-./s.test(arg.value)) parsed.operands.push(arg);
    else {
      for (const [name, attached] of splitOptions(arg.value, known)) {
        const takesNext = attached === undefined && known.has(`${name}=`);
        const value = takesNext ? oneWord(queue.shift()) : (attached ?? '');
        // Git parses its options in several passes, and one of them may read this value as an
        // option.
        if (takesNext && /^-\D/.test(value)) throw notKnown(`${name} ${value}`);
        if (takesNext && parsed.operands.length > 0) parsed.trailingValues.push(value);
        parsed.options.set(name, [...(parsed.options.get(name) ?? []), value]);
      }
    }
  }
  return parsed;
}

/** Throws for a glob that matches files, since its expansion would shift the later arguments. */
export function oneWord(arg: Argument | undefined): string {
  if (arg?.matches.length) throw new Error(`${arg.value} needs quotes`);
  return arg?.value ?? '';
}

export function notKnown(what: string): Error {
  return new Error(`${what} is not known to be read-only`);
}

/** The options in one word, such as `-rnA3` or `--color=never`, with any attached value. */
function splitOptions(word: string, known: Set<string>): [name: string, value?: string][] {
  if (known.has(word) && !word.endsWith('=')) return [[word]];
  if (/^-\d+$/.test(word)) return [];
  const [, long, value] = /^(--[^=]*)(?:=(.*))?$/s.exec(word) ?? [];
  const name = long ?? word.slice(0, 2);
  const rest = word.slice(2);
  if (!known.has(name) && !known.has(`${name}=`)) throw notKnown(name);
  if (long) return [[name, value]];
  if (known.has(`${name}=`)) return [[name, rest || undefined]];
  if (rest.startsWith('-')) throw notKnown(word);
  return [[name], ...splitOptions(`-${rest}`, known)];
}
