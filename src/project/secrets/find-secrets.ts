// Parses secret files by format. `secret-values.ts` decides which of their values are secret.
import { isUtf8 } from 'node:buffer';
import { readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { MEGABYTE, readStart } from '../../workspace/files/read.js';
import { TEMPLATE } from '../gate/secrets.js';
import { embeddedSecrets, isPlaceholder, isSecretName, secretsOf } from './secret-values.js';

export type Secret = [name: string, value: string];

/** Only this much of a file is searched. */
export const MAX_SECRET_FILE_BYTES = MEGABYTE;
/** A larger binary `.key` file is something else, such as a Keynote presentation. */
const MAX_KEY_STORE_BYTES = 64 * 1024;

const KEY_FILE = /\.(pem|key|p12|pfx|jks|keystore)$|^id_[a-z\d]+$/i;
const ENV_FILE = /^\.env|\.(env|vars)$/i;
/** Variables whose values appear all over a project, such as the name of its database. */
const IDENTITY = /(^|_)(USER|USERNAME|NAME|DB|DATABASE|HOST)$/i;

/**
 * `NAME=value` or `NAME: value`, perhaps after `#`, `export` or npm's `//registry/:`. A quoted
 * value is in a lookahead, so that a stray quote cannot hide the lines after it.
 */
const ASSIGNMENT = new RegExp(
  String.raw`^[ \t]*(?<comment>[#;]+[ \t]*)?(?:(?:export|set|declare -x)[ \t]+)?(?://[^\s=]*:)?` +
    String.raw`(?<name>[\w.-]+)[ \t]*(?<sign>=|:(?=[ \t]))[ \t]*` +
    String.raw`(?=(?<quote>["'\x60])(?<quoted>(?:\\[^]|(?!\k<quote>)[^\\])*)\k<quote>(?![^\s;#])|)` +
    '(?<rest>.*)',
  'gm',
);
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t' };

/**
 * Finds the secrets in a file that `isSecretFile` accepts. Values that an env template in the same
 * folder also has are not secret.
 */
export function secretsIn(path: string, bytes: Buffer): Secret[] {
  const [name, start] = [basename(path), bytes.subarray(0, MAX_SECRET_FILE_BYTES)];
  const text = decode(start);
  const found = KEY_FILE.test(name) ? inKeyFile(name, start, text) : inTextFile(path, text);
  return [...new Map(found.map((secret) => [secret.join('='), secret])).values()];
}

function inTextFile(path: string, text: string): Secret[] {
  const name = basename(path);
  if (ENV_FILE.test(name)) {
    const known = new Set(templatesBeside(path).flatMap((it) => inEnv(name, it).map(([, v]) => v)));
    return inEnv(name, text).filter(([, value]) => !known.has(value));
  }
  if (/\.json$/i.test(name)) return inJson(text);
  if (name.toLowerCase() === '.netrc') return inNetrc(text);
  if (name.toLowerCase() === '.pgpass') return inPgpass(text);
  // In .npmrc, .pypirc and git's files, a value that only looks random is a branch or a hash.
  const named = assignmentsIn(text).filter(([key]) => isSecretName(key));
  const found = withEmbeddedSecrets(name, text, named.flatMap(secretsOfAssignment));
  return [...found, ...found.flatMap(basicPassword)];
}

function inEnv(file: string, text: string): Secret[] {
  const assignments = assignmentsIn(text);
  // With DB_USER=shop and DB_PASSWORD=shop, masking `shop` would hide nothing and garble much.
  const identities = new Set(
    assignments
      .filter((it) => IDENTITY.test(it[0]) && secretsOfAssignment(it).length === 0)
      .map(([, v]) => v),
  );
  return withEmbeddedSecrets(file, text, assignments.flatMap(secretsOfAssignment)).filter(
    ([, v]) => !identities.has(v),
  );
}

function secretsOfAssignment([name, value]: Secret): Secret[] {
  return secretsOf(name, value).map((secret) => [name, secret]);
}

/** Adds the secrets outside any assignment, such as in a comment. They are named after the file. */
function withEmbeddedSecrets(file: string, text: string, found: Secret[]): Secret[] {
  const values = new Set(found.map(([, value]) => value));
  const more = embeddedSecrets(text).filter((secret) => !values.has(secret));
  return [...found, ...more.map((secret): Secret => [file, secret])];
}

/** Each value as it is written, and as dotenv or a shell would read it. */
function assignmentsIn(text: string): Secret[] {
  return [...text.matchAll(ASSIGNMENT)].flatMap(({ groups = {} }) => {
    const { comment, name = '', sign, quoted, rest = '' } = groups;
    // `# Token: ask the team for one` is prose.
    if (comment && sign === ':') return [];
    const raw = quoted ?? rest.replace(/^#\s.*|\s#.*/, '').replace(/^["']/, '');
    const unescaped = raw.replace(/\\(.)/g, (_, it: string) => ESCAPES[it] ?? it);
    // Some readers end an unquoted value at any `#`, and a shell ends it at the next statement.
    const cut = quoted === undefined ? [raw.split('#')[0], raw.split(/;\s|\s\w+=/)[0]] : [];
    const values = [raw, unescaped, unescaped.replaceAll('\r\n', '\n'), ...cut];
    return [...new Set(values.map((it) => it?.trim()))].flatMap((it): Secret[] =>
      it ? [[name, it]] : [],
    );
  });
}

function templatesBeside(path: string): string[] {
  const folder = dirname(path);
  const orNone = (read: () => string[]): string[] => {
    try {
      return read();
    } catch {
      return [];
    }
  };
  return orNone(() => readdirSync(folder))
    .filter((name) => TEMPLATE.test(name) && /env/i.test(name))
    .flatMap((name) =>
      orNone(() => [decode(readStart(join(folder, name), MAX_SECRET_FILE_BYTES).bytes)]),
    );
}

function inKeyFile(name: string, bytes: Buffer, text: string): Secret[] {
  const named = (values: string[]) => values.map((value): Secret => [name, value]);
  if (/-----BEGIN .*(PRIVATE|PUBLIC|CERTIFICATE|PARAMETERS|CRL)/.test(text))
    return named(embeddedSecrets(text));
  if (!utf16Order(bytes) && (!isUtf8(bytes) || bytes.includes(0))) {
    const isKeyStore = bytes.length <= MAX_KEY_STORE_BYTES;
    return isKeyStore ? named([bytes.toString('base64'), bytes.toString('hex')]) : [];
  }
  return named(secretsOf('KEY', text.replace(/^#.*\n?/gm, '').trim()));
}

function inJson(text: string): Secret[] {
  const pairs = text.matchAll(/"([\w.-]+)"\s*:\s*"((?:\\.|[^"\\])*)"/g);
  return Array.from(
    pairs,
    ([, name = '', value = '']): Secret => [name, value.replaceAll('\\n', '\n')],
  )
    .filter(([name]) => isSecretName(name))
    .flatMap(secretsOfAssignment);
}

function inNetrc(text: string): Secret[] {
  return [...text.matchAll(/(?<!\S)(password|account)\s+(?:"((?:\\.|[^"\\])*)"|(\S+))/g)]
    .map(([, name = '', quoted, bare]): Secret => [name, quoted ?? bare ?? ''])
    .filter(([, value]) => !isPlaceholder(value));
}

/** Parses lines of `host:port:database:user:password`. Each secret is named after its user. */
function inPgpass(text: string): Secret[] {
  return [...text.matchAll(/^(?:((?:\\.|[^:\\\n])*):){4}(.+)/gm)]
    .filter(([, user, value = '']) => value !== user && !isPlaceholder(value))
    .flatMap(([, user = '', value = '']): Secret[] => [
      [user, value],
      [user, value.replace(/\\(.)/g, '$1')],
    ]);
}

/**
 * Decodes the password from a Base64 `user:password`, as in npm's `_auth` and git's `extraheader`.
 */
function basicPassword([name, value]: Secret): Secret[] {
  const [, password] = /^[!-9;-~]+:([ -~]+)$/.exec(Buffer.from(value, 'base64').toString()) ?? [];
  return password && !isPlaceholder(password) ? [[name, password]] : [];
}

function decode(bytes: Buffer): string {
  const order = utf16Order(bytes);
  if (!order) return new TextDecoder().decode(bytes);
  const even = Buffer.from(bytes.subarray(0, bytes.length & ~1));
  return (order === 'big' ? even.swap16() : even).toString('utf16le').replace(/^\ufeff/, '');
}

/** Detects UTF-16 by the byte order mark, or by the zero bytes of the first four characters. */
function utf16Order(bytes: Buffer): 'little' | 'big' | undefined {
  const start = bytes.toString('hex', 0, 8);
  if (/^(fffe|((?!00)..00){4})/.test(start)) return 'little';
  return /^(feff|(00(?!00)..){4})/.test(start) ? 'big' : undefined;
}
