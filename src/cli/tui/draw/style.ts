// ANSI text styles. Only the terminal's sixteen theme colours are used, so that text stays readable
// on light and dark backgrounds.

export type Style = (text: string) => string;

function attribute(on: number, off: number): Style {
  const [open, close] = [`\x1b[${on}m`, `\x1b[${off}m`];
  // Reopen the style after each nested close code, which would otherwise end it early.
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

/** Splits a line into text (even indexes) and ANSI style codes (odd indexes). */
export function splitStyles(line: string): string[] {
  return line.split(STYLE);
}
