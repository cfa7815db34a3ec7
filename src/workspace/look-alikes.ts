/** For an ASCII character, the typographic ones that a model cannot tell from it. */
export const LOOK_ALIKES = {
  ' ': '\u00a0\u2002\u2003\u2007\u2009\u202f\u3000',
  "'": '\u2018\u2019',
  '"': '\u201c\u201d',
  '-': '\u2010\u2011\u2012\u2013\u2014\u2212',
};

/** The same string for all names that look the same, with composed or decomposed accents. */
export function plainName(name: string): string {
  const pairs = Object.entries(LOOK_ALIKES);
  const plain = (character: string) =>
    pairs.find(([, others]) => others.includes(character))?.[0] ?? character;
  return name.normalize('NFC').replace(/\P{ASCII}/gu, plain);
}
