/** An argument, with the paths that it becomes if it is a glob that matches any. */
export interface Argument {
  value: string;
  matches: string[];
}

export interface Call {
  /** Each option that was given, with its values. */
  options: Map<string, string[]>;
  operands: Argument[];
  /** Values of options that follow an operand. BSD programs take these for files. */
  strays: string[];
}

/** Splits arguments as `getopt` does, and throws on any option that `allowed` does not list. */
export function parseOptions(args: Argument[], allowed: string): Call {
  const known = new Set(allowed.split(/\s+/));
  const call: Call = { options: new Map(), operands: [], strays: [] };
  const queue = [...args];
  for (let arg = queue.shift(); arg; arg = queue.shift()) {
    if (arg.value === '--') call.operands.push(...queue.splice(0));
    else if (!/^-./s.test(arg.value)) call.operands.push(arg);
    else {
      for (const [name, attached] of splitOptions(arg.value, known)) {
        const takesNext = attached === undefined && known.has(`${name}=`);
        const value = takesNext ? oneWord(queue.shift()) : (attached ?? '');
        // Git reads its options in several passes, and one of them may take this for an option.
        if (takesNext && /^-\D/.test(value)) throw notKnown(`${name} ${value}`);
        if (takesNext && call.operands.length > 0) call.strays.push(value);
        call.options.set(name, [...(call.options.get(name) ?? []), value]);
      }
    }
  }
  return call;
}

/** An argument that must stay one word: a glob would push its other matches into other roles. */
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
