// The forms in which a program may print a secret.

/** A value below this length is masked only where it follows its name, or in a URL. */
export const MIN_ALONE = 6;
/** A value below this length is masked only as a whole word. */
const MIN_ANYWHERE = 12;
/** Output is often cut before it is masked, so a part of a secret is masked if it is this long. */
export const MIN_FRAGMENT = 16;
/** A line that ends in this many characters without a space may have been wrapped. */
const MIN_WRAPPED = 20;
/** So may a line that fills a command's terminal. Programs such as `more` break it in mid-word. */
const TERMINAL_COLUMNS = 200;

export type Secret = readonly [name: string, value: string];
/** One way to write a secret. `dense` is `text` as `condense` leaves it. */
export type Form = { name: string; text: string; dense: string; isWord: boolean };
export type Condensed = { dense: string; places: Uint32Array };

export function formsOf([name, value]: Secret): Form[] {
  const json = JSON.stringify(value).slice(1, -1);
  const url = encodeURIComponent(value.replace(/\p{Surrogate}/gu, '\ufffd'));
  const escaped = [
    json,
    // As PHP and Python write JSON.
    json.replaceAll('/', '\\/'),
    json.replace(/[\x80-\uffff]/g, (it) => `\\u${hexOf(it, 4)}`),
    url,
    new URLSearchParams({ v: value }).toString().slice(2),
  ];
  // Line numbers may come between the lines of a key.
  const lines = value
    .split(/\r?\n/)
    .filter((line) => line.length >= MIN_FRAGMENT || /^[\w+/=]+$/.test(line));
  const plain = isTiny(value) ? [] : [value, ...escaped, ...lines];
  const encoded = encodingsOf(isTiny(value) ? `${name}=${value}` : value);
  return [...new Set([...plain, ...encoded])]
    .map((text) => {
      const isWord = text.length < MIN_ANYWHERE && !encoded.includes(text);
      return { name, text, dense: condense(text).dense, isWord };
    })
    .filter(({ dense }) => dense.length >= MIN_ALONE);
}

/** Hex, and Base64 for each of the three places in a group of bytes at which a text may start. */
function encodingsOf(text: string): string[] {
  const bytes = Array.from(new TextEncoder().encode(text), (it) => String.fromCharCode(it));
  const hex = bytes.map((byte) => hexOf(byte, 2)).join('');
  const base64 = [0, 1, 2].map((shift) =>
    // The characters at either end also depend on the bytes around the text.
    btoa('\0'.repeat(shift) + bytes.join('')).slice(
      Math.ceil((shift * 4) / 3),
      Math.floor(((shift + bytes.length) * 4) / 3),
    ),
  );
  return [hex, hex.toUpperCase(), ...base64];
}

function hexOf(character: string, width: number): string {
  return character.charCodeAt(0).toString(16).padStart(width, '0');
}

export function isTiny(value: string): boolean {
  return condense(value).dense.length < MIN_ALONE;
}

/** Matches `NAME=value`, `"NAME": "value"` and `://user:value@`. Group 1 precedes the value. */
export function afterName(name: string, value: string): RegExp {
  const [label, secret] = [name, value].map((it) =>
    it.replace(/[^\w ]/g, (c) => `\\u${hexOf(c, 4)}`),
  );
  const assignment = String.raw`${label}[\\"']{0,2}[ \t]{0,20}[=: ][ \t]{0,20}[\\"']{0,2}`;
  return new RegExp(String.raw`(${assignment}|://[^\s/:@]{0,64}:)${secret}(?!\w)`, 'g');
}

const utf16 = new TextDecoder('utf-16le', { ignoreBOM: true });

/**
 * A text without what printing puts inside a secret: spaces (`od`), NULs (UTF-16) and the ends of
 * wrapped lines (`base64`). `places` has the position in `text` of each character that is left.
 */
export function condense(text: string): Condensed {
  const [codes, places] = [new Uint16Array(text.length), new Uint32Array(text.length)];
  let length = 0;
  for (let at = 0, unbroken = 0, lineStart = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code > 32 || (code === 10 && unbroken < MIN_WRAPPED && at - lineStart < TERMINAL_COLUMNS)) {
      codes[length] = code;
      places[length++] = at;
    }
    if (code === 10) lineStart = at + 1;
    if (code > 32) unbroken++;
    else if (code !== 0 && code !== 13) unbroken = 0;
  }
  return { dense: utf16.decode(codes.subarray(0, length)), places };
}
