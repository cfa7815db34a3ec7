import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { TenonError } from '../core/errors.js';
import { tenonHome } from '../system/tenon-home.js';
import { KEY_VARIABLES, PROVIDERS } from './providers.js';

type Variables = Record<string, string | undefined>;

/** The format of credentials.json, keyed by provider. Files that users have stored must keep parsing. */
const schema = z.record(z.string(), z.object({ key: z.string(), url: z.string() }).partial());

export type Credentials = z.infer<typeof schema>;

export function credentialsFile(): string {
  return join(tenonHome(), 'credentials.json');
}

/** What `tenon setup` has stored. */
export function readCredentials(): Credentials {
  const file = credentialsFile();
  if (!existsSync(file)) return {};
  try {
    return schema.parse(JSON.parse(new TextDecoder().decode(readFileSync(file))));
  } catch {
    // The cause is left out, since it could quote a key.
    const fix = 'Mend it, or delete it and run: tenon setup';
    throw new TenonError('usage', `${file} is not the JSON that Tenon saved. ${fix}`);
  }
}

/**
 * Adds the stored key and URL of each provider that `env` does not set up. A stored key is never
 * sent to a URL from the environment, and a key from the environment never goes to a stored URL.
 */
export function withCredentials(
  env: Variables,
  stored: Credentials = readCredentials(),
): Variables {
  const added = PROVIDERS.flatMap(({ name, keyVariables, urlVariable, selfHosted }) => {
    const entry = stored[name];
    const ownUrl = env[urlVariable]?.trim();
    const hasOwnKey = keyVariables.some((variable) => env[variable]?.trim());
    const isOwn = hasOwnKey && (ownUrl || !selfHosted);
    const [keyVariable] = keyVariables;
    if (!entry || !keyVariable || isOwn || (ownUrl && ownUrl !== entry.url)) return [];
    return [
      [keyVariable, entry.key],
      [urlVariable, entry.url],
    ];
  });
  return { ...env, ...Object.fromEntries(added) };
}

/** The variables for testing credentials that were just entered, in place of any that `env` has. */
export function withNewCredentials(env: Variables, entered: Credentials): Variables {
  const replaced = [...KEY_VARIABLES, 'OPENAI_COMPATIBLE_BASE_URL'];
  const others = Object.entries(env).filter(([name]) => !replaced.includes(name));
  return withCredentials(Object.fromEntries(others), entered);
}
