// `tenon repo` and `tenon env`.

import { parse } from 'yaml';
import { newEnvironment, newRepo } from '../../api/hosting.js';
import { validate } from '../../api/validate.js';
import { messageOf, TenonError } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import type { Database } from '../../server/data/database.js';
import {
  listEnvironments,
  removeEnvironment,
  saveEnvironment,
} from '../../server/data/environments.js';
import { listRepos, removeRepo, saveRepo } from '../../server/data/repos.js';
import { assertKeyInEnvironment, Vault } from '../../server/data/vault.js';
import { readUserText } from '../../settings/text-file.js';
import { tenonHome } from '../../system/tenon-home.js';
import { stdout } from '../output/terminal.js';
import { readPipedInput } from '../piped-input.js';
import { databaseUrl } from './database-url.js';

const MAX_BYTES = 1_000_000;

/** One organization's repositories and environments. */
export class HostingAdministration {
  readonly #db: Database;
  readonly #orgId: string;
  readonly #vault = new Vault(tenonHome());

  constructor(db: Database, orgId: string) {
    if (databaseUrl()) assertKeyInEnvironment();
    this.#db = db;
    this.#orgId = orgId;
  }

  /** The token is never an argument, because other users can see arguments, and the shell records them. */
  async addRepo(
    name: string,
    url: string,
    flags: { forge?: string; tokenStdin?: boolean },
  ): Promise<void> {
    const token = flags.tokenStdin
      ? await readPipedInput(true)
      : process.env.TENON_FORGE_TOKEN || undefined;
    const given = validate('repository', newRepo, { name, url, forge: flags.forge, token });
    const saved = await saveRepo(this.#db, this.#vault, this.#orgId, given, 'operator');
    stdout.line(`${saved.name} is ${saved.url}${saved.sealedToken ? ', with a token' : ''}.`);
  }

  async listRepos(): Promise<void> {
    for (const { name, url, forge, sealedToken } of await listRepos(this.#db, this.#orgId)) {
      stdout.line([name, url, forge, sealedToken && 'has a token'].filter(Boolean).join('  '));
    }
  }

  async removeRepo(name: string): Promise<void> {
    await removeRepo(this.#db, this.#orgId, name);
    stdout.line(`Removed ${name}. Its threads are kept, and can run again once it is added again.`);
  }

  async addEnvironment(file: string): Promise<void> {
    const given = validate(`environment in ${file}`, newEnvironment, withSecrets(readYaml(file)));
    const { name, repos } = await saveEnvironment(
      this.#db,
      this.#vault,
      this.#orgId,
      given,
      'operator',
    );
    stdout.line(`Saved ${name}, of ${repos.join(', ')}.`);
  }

  async listEnvironments(): Promise<void> {
    for (const { name, repos, secrets } of await listEnvironments(this.#db, this.#orgId)) {
      const names = Object.keys(secrets).join(', ');
      stdout.line(`${name}  ${repos.join(', ')}${names && `  secrets: ${names}`}`);
    }
  }

  async removeEnvironment(name: string): Promise<void> {
    await removeEnvironment(this.#db, this.#orgId, name);
    stdout.line(`Removed ${name}, with its secrets.`);
  }
}

/** Every value stays text as it was typed, or `1.10` would become 1.1. An error quotes no line, which may hold a secret. */
function readYaml(file: string): unknown {
  const text = readUserText(file, MAX_BYTES);
  try {
    const value = parse(text, { schema: 'failsafe', customTags: ['null'], logLevel: 'error' });
    if (value === null) throw new Error('it is empty');
    return isObject(value)
      ? Object.fromEntries(Object.entries(value).filter(([, it]) => it !== null))
      : value;
  } catch (error) {
    const why = messageOf(error).replace(/:?\n.*/s, '');
    throw new TenonError('usage', `${file} cannot be read: ${why}.`);
  }
}

function withSecrets(environment: unknown): unknown {
  if (!isObject(environment) || !isObject(environment.secrets)) return environment;
  const secrets = Object.entries(environment.secrets).map(([name, value]) => [
    name,
    value && typeof value === 'string' ? fromEnvironment(name, value) : value,
  ]);
  return { ...environment, secrets: Object.fromEntries(secrets) };
}

/** `${NAME}`, or `$NAME` in capitals, keeps a secret out of the file. */
function fromEnvironment(secret: string, value: string): string {
  const [, variable] = /^\$\{(\w+)\}$/.exec(value) ?? /^\$([A-Z_][A-Z\d_]*)$/.exec(value) ?? [];
  const found = variable ? process.env[variable] : value;
  if (found) return found;
  throw new TenonError(
    'usage',
    `The secret ${secret} is to come from ${variable}, which is not set.`,
  );
}
