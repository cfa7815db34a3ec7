// Only the terminal's own sixteen colours, which its theme keeps readable on light and on dark.

export type Style = (text: string) => string;

function attribute(on: number, off: number): Style {
  const [open, close] = [`\x1b[${on}m`, `\x1b[${off}m`];
  // A style inside must not switch this one off for the rest.
  return (text) => text && open + text.replaceAll(close, close + open) + close;
}

function colour(code: number): Style {
  const style = attribute(code, 39);
  return (text) => (hasColour() ? style(text) : text);
}

export function hasColour(): boolean {
  return !process.env.NO_COLOR;
}

export const paint = {
  plain: (text: string): string => text,
  bold: attribute(1, 22),
  dim: attribute(2, 22),
  italic: attribute(3, 23),
  underline: attribute(4, 24),
  inverse: attribute(7, 27),
  struck: attribute(9, 29),
  red: colour(31),
  green: colour(32),
  yellow: colour(33),
  blue: colour(34),
  magenta: colour(35),
  accent: colour(36),
} satisfies Record<string, Style>;

export const RESET = '\x1b[0m';

// biome-ignore lint/suspicious/noControlCharactersInRegex: it is the start of a style
const STYLE = /(\x1b\[[\d;:]*m)/;

/** Text at the even positions, and the styles between them at the odd ones. */
export function splitStyles(line: string): string[] {
  return line.split(STYLE);
}
