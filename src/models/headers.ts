// The headers that users add to a provider's requests, in a variable or in their settings.
import { TenonError } from '../core/errors.js';

type Variables = Record<string, string>;

export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
export const HEADER_VALUE = /^[\t -~]*$/;

const REFERENCE = /\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

export function variablesIn(value: string): string[] {
  return [...value.matchAll(REFERENCE)].map(([, name = '']) => name);
}

/** Catches `$KEY` and `${env:KEY}`, which would otherwise be sent as they are. */
export function problemWithReferences(value: string): string | undefined {
  const isMisspelled = /\$\{|(^| )\$[A-Z_]+$/.test(value.replace(REFERENCE, '_'));
  return isMisspelled ? `must name a variable as \${NAME} or \${NAME:-default}` : undefined;
}

/** The variables that `headers` cannot do without, and that are not set. */
export function missingVariables(headers: Variables, env: Variables): string[] {
  return Object.values(headers)
    .flatMap((value) => [...value.matchAll(REFERENCE)])
    .flatMap(([, name = '', otherwise]) => (env[name] || otherwise !== undefined ? [] : name));
}

export function expandHeaders(headers: Variables, env: Variables): Variables {
  const fill = (_all: string, name: string, otherwise = ''): string =>
    headerValueOf(name, env) ?? otherwise;
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [
      name.toLowerCase(),
      value.replace(REFERENCE, fill),
    ]),
  );
}

/** The value of a variable that goes into a header, such as a key. */
export function headerValueOf(variable: string, env: Variables): string | undefined {
  const value = env[variable];
  if (!value || HEADER_VALUE.test(value)) return value;
  const problem = `${variable} holds a line break or another character that no key has`;
  throw new TenonError('usage', `${problem}. Copy the key again.`);
}

/** Reads a variable such as `ANTHROPIC_CUSTOM_HEADERS`, which has one `Name: value` on each line. */
export function headersIn(variable: string, env: Variables): Variables {
  const lines = (env[variable] ?? '').split('\n').filter((line) => line.trim());
  const headers = lines.map((line, index) => {
    const [, name = '', value = ''] = (/^([^:]*):(.*)$/s.exec(line) ?? []).map((it) => it.trim());
    if (HEADER_NAME.test(name) && HEADER_VALUE.test(value)) return [name.toLowerCase(), value];
    const form = 'Write one header on each line, as "Name: value", in ASCII.';
    throw new TenonError('usage', `Line ${index + 1} of ${variable} is not a header. ${form}`);
  });
  return Object.fromEntries(headers);
}
