// Tells secret values from ordinary ones. A secret is masked wherever it appears, so a wrong guess
// such as `development` would garble source files too.
import { SECRET_NAME, SECRET_VALUE } from '../../core/secret-patterns.js';

const words = (list: string) => list.trim().split(/\s+/).join('|');

/** A name that ends like this describes a secret and is not one: `JWT_ALGORITHM`, `COOKIE_NAME`. */
const SETTING_NAME = new RegExp(
  `_(${words(`ID NAME USER USERNAME EMAIL TYPE MODE METHOD PROVIDERS? DRIVER BACKEND STRATEGY STORE
    ALG ALGO ALGORITHM ENCODER HEADER PREFIX SUFFIX DOMAIN HOST REGION ISSUER AUDIENCE SCOPES? REALM
    GUARD MODEL TABLE FIELD SITE SAMESITE POLICY PATH FILE DIR URL URI ENDPOINT VERSION CHANNEL
    TTL TIMEOUT EXPIRY EXPIRES EXPIRATION IN AGE LIFETIME LENGTH`)})$` +
    '|(^|_)(SORT|PARTITION|PRIMARY|CACHE|ROUTING|PROJECT)_KEY$',
  'i',
);
/** Under these names even a number is a secret. */
const PASSWORD_NAME = /(PASS(W(OR)?D|PHRASE)?|PWD?|SECRET|TOKEN|KEY|PIN)\d*$/i;
const HASH_NAME = /(^|_)(SHA\d*|COMMIT|REVISION|VERSION|DIGEST|CHECKSUM|IMAGE|TAG|MODEL)$/i;

const PLACEHOLDER = new RegExp(
  `^(${words(`true false yes no on off [01] null nil none undefined empty enabled disabled required
    optional auto default development dev production prod staging local localhost test testing debug
    postgres(ql)? mysql mariadb mongo(db)? redis rabbitmq minio(admin)? root admin guest user(name)?
    (my|test|dev)?[_-]?(pass(word)?|secret|token|(api|secret)?[_-]?key) example sample demo dummy
    string number object boolean value text fake placeholder todo tbd fixme redacted x-oauth-basic (change|replace)[_-]?(me|it|this)
    (your|insert|enter)([\\s_-][a-z]+)+ [a-z\\s_-]+[\\s_-]here ([a-z]+[_-])*(x{3,}|\\*+|\\.{3})
    <[a-z\\s_-]+> \\[[a-z\\s_-]+\\] \\{\\{.*\\}\\} =*`)})$`,
  'i',
);
const REFERENCE = /\$\{[^}]*\}|\$\(.*\)|^\$[A-Z][A-Z\d_]*$/g;
const NUMBER = /^-?[\d.,_]+ ?(ms|[smhdwy%]|[kmg]i?b?|(sec|second|min|minute|hour|day|week)s?)?$/i;
const PATH =
  /^(\.{1,2}[\\/]|~\/|[A-Za-z]:\\|\/[A-Z]?[a-z._-]+\/|\$\{?(HOME|PWD)\}?\/)|^[\w./-]+\.(json|pem|key|crt|p8|p12|pfx|jks|txt|ya?ml)$/;
const PUBLIC_KEY = /^(-----BEGIN |(ssh|ecdsa)-\S+ AAAA)/;

const URL = /\b[a-z][a-z\d+]{1,20}:\/\/[^\s"'`]+/gi;
const PRIVATE_KEY = /-----BEGIN [A-Z\d ]*PRIVATE KEY[A-Z ]*-----.*?(-----END [A-Z\d ]+-----|$)/gs;
/** Prefixes of tokens, besides those in `SECRET_VALUE`. */
const TOKEN = /^([sr]k_(live|test)_|whsec_|gsk_|xai-|ghr_|pypi-|dop_v1_|shpat_|SG\.|eyJ)[\w.-]{16}/;
/** `Password=x;` in a connection string, `?token=x` in a URL or `"secret": "x"` in JSON. */
const PAIR = /(?<![\w.-])([\w.-]+)(?:=["']?|["']\s*:\s*["'])(?=([^\s;&,"']+))/g;

export function isSecretName(name: string): boolean {
  const spelled = snakeCase(name);
  const isNamed =
    SECRET_NAME.test(spelled) || /(^|_)(SALT|PEPPER|PWD?|PIN|SIG|MNEMONIC)$/i.test(spelled);
  return isNamed && !SETTING_NAME.test(spelled);
}

/** Whether a value stands in for a secret: `changeme`, `<your key>`, `${OTHER}`. */
export function isPlaceholder(value: string): boolean {
  return PLACEHOLDER.test(value) || /^[\s:/.,_-]*$/.test(value.replace(REFERENCE, ''));
}

/** The strings to mask for a variable: its whole value, pieces of it, or nothing. */
export function secretsOf(name: string, value: string): string[] {
  const [, fallback] = /^\$\{\w+:?[-=](.+)\}$/.exec(value) ?? [];
  if (fallback) return secretsOf(name, fallback);
  const embedded = embeddedSecrets(value);
  const isStructured = /^([a-z\d+:]+:\/\/|(bearer|basic) )/i.test(value);
  if (!isStructured && isSecret(name, value)) return [value, ...embedded];
  const pairs = [...value.matchAll(PAIR)]
    .filter(([, key = '', it = '']) => isSecretName(key) && !/:\/\//.test(it) && isSecret(key, it))
    .map(([, , it = '']) => it);
  return [...embedded, ...pairs];
}

/**
 * Finds the secrets that are recognisable by shape in any text: keys, tokens and URL credentials.
 */
export function embeddedSecrets(text: string): string[] {
  const rest = text.replace(PRIVATE_KEY, '');
  // A name such as HF_HUB_ENABLE_HF_TRANSFER only starts like a token.
  const tokens = (rest.match(/[\w-][\w.-]{18,}[\w-]/g) ?? []).filter(
    (it) => !/^[a-z]+(_[a-z]{1,15}){2,}$/i.test(it),
  );
  return [
    ...(text.match(PRIVATE_KEY) ?? []),
    ...(rest.match(URL) ?? []).flatMap(inUrl),
    ...tokens.filter((it) => SECRET_VALUE.test(it) || TOKEN.test(it)),
    ...(rest.match(/(?<=(?:^|[:="'] ?)(?:bearer|basic) )[\w.~+/=-]{6,}(?=$|["'])/gim) ?? []),
  ].filter((candidate) => !isPlaceholder(candidate));
}

function isSecret(name: string, value: string): boolean {
  if (isPlaceholder(value) || PATH.test(value) || PUBLIC_KEY.test(value)) return false;
  if (!isSecretName(name)) return !HASH_NAME.test(name) && looksRandom(value);
  return !NUMBER.test(value) || PASSWORD_NAME.test(name) || value.length > 12;
}

function inUrl(url: string): string[] {
  // People leave `@` and `/` unescaped in passwords. But `:123/` is a port and a path.
  const [, user = '', password = '', rest = ''] =
    /:\/\/(?:([^/:@]*)(?::(?!\d+\/)((?:(?!:\/\/).)*))?@)?[^/?,]*(.*)/.exec(url) ?? [];
  const next = rest.search(URL);
  // Webhooks and RPC services have their token in the path.
  const tokens = [user, ...(next < 0 ? rest : rest.slice(0, next)).split(/[/?&=#]/)];
  return [...(password === user ? [] : [password]), ...tokens.filter(looksRandom)]
    .flatMap((candidate) => [candidate, percentDecoded(candidate)])
    .concat(next < 0 ? [] : (rest.match(URL) ?? []).flatMap(inUrl));
}

/** Random text often switches between letters and digits, or to upper case. Words seldom do. */
function looksRandom(value: string): boolean {
  if (value.length < 16 || /\s|:\/\//.test(value)) return false;
  if (/^(0x)?[\da-f-]{24,}$/i.test(value) && /[a-f]/i.test(value)) return true;
  if (/^[a-z]*([A-Z][a-z]{2,})+$/.test(value)) return false;
  const switches = value.match(/[a-z](?=[A-Z])|[A-Za-z](?=\d)|\d(?=[A-Za-z])/g)?.length ?? 0;
  return switches >= Math.max(4, value.length / 6);
}

function snakeCase(name: string): string {
  return name.replace(/(?<=[a-z])(?=[A-Z])|[.-]/g, '_');
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
