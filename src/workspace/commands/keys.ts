// Turns the `input` of the job tool into what a keyboard would send.

const ENTER = '\r';
export const CTRL_C = '\x03';
export const CTRL_D = '\x04';

/** A terminal drops the rest of a longer line, unless the program edits lines itself. */
const MAX_LINE_BYTES = process.platform === 'darwin' ? 1_000 : 4_000;
const MAX_INPUT = 16_000;

const KEYS = new Map(
  Object.entries({
    enter: ENTER,
    tab: '\t',
    space: ' ',
    esc: '\x1b',
    backspace: '\x7f',
    delete: '\x1b[3~',
    up: '\x1b[A',
    down: '\x1b[B',
    right: '\x1b[C',
    left: '\x1b[D',
    home: '\x1b[H',
    end: '\x1b[F',
    pageup: '\x1b[5~',
    pagedown: '\x1b[6~',
  }),
);

const NAMED_KEY = `<(?:${[...KEYS.keys()].join('|')}|c(?:trl)?[-+][a-z])>`;
/** One character counts as a key only among keys, so that `ptype Vec<T>` stays text. */
const ONLY_KEYS = new RegExp(`^(?:${NAMED_KEY}|<[^<>]>)+$`, 'i');
const TRAILING_KEYS = new RegExp(`(?:${NAMED_KEY})+$`, 'i');
/** A line break, or a key that is given as its control sequence. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: a keyboard sends them
const ENDS_IN_KEY = /(\p{Cc}|\x1b[[O][\d;]*[A-Z~])$/u;

/**
 * Splits input into lines and keys, which are typed one by one. Text gets Enter, unless it ends in a
 * key: `next` is `['next\r']`, and `re<Tab><Down>` is `['re', '\t', '\x1b[B']`.
 */
export function keystrokesOf(input: string): string[] {
  checkLength(input);
  const keys = (ONLY_KEYS.exec(input) ?? TRAILING_KEYS.exec(input))?.[0] ?? '';
  const text = input.slice(0, input.length - keys.length).replace(/\r?\n/g, ENTER);
  const ending = keys || ENDS_IN_KEY.test(text) ? '' : ENTER;
  const lines = (text + ending).match(/[^\r]*\r|[^\r]+/g) ?? [];
  return [...lines, ...Array.from(keys.matchAll(/<(.+?)>/gs), ([, name = '']) => keyNamed(name))];
}

function keyNamed(name: string): string {
  if (name.length === 1) return name;
  // Ctrl clears the upper bits of a letter.
  return KEYS.get(name.toLowerCase()) ?? String.fromCharCode(name.charCodeAt(name.length - 1) & 31);
}

function checkLength(input: string): void {
  const isTooLong = (line: string) => Buffer.byteLength(line) > MAX_LINE_BYTES;
  if (input.length <= MAX_INPUT && !input.split('\n').some(isTooLong)) return;
  throw new Error(
    `Nothing was typed: input is limited to ${MAX_INPUT} characters, and ${MAX_LINE_BYTES} bytes ` +
      'in a line. Write it to a file, and have the program load that.',
  );
}
