import { isIP } from 'node:net';
import { ApiError } from '../../api/api-error.js';
import type { NewEnvironment } from '../../api/hosting.js';
import { newId } from '../../core/ids.js';
import { problemWithHost } from '../../project/sandbox/hosts.js';
import type { Hosting } from './checkouts.js';
import type { Database } from './database.js';
import { type Authority, repoNamed } from './repos.js';
import type { Vault } from './vault.js';

/** Its `secrets` are encrypted, each by itself. This is a stored format. */
export type Environment = Omit<NewEnvironment, 'secrets'> & {
  id: string;
  secrets: Record<string, string>;
};

/** Variables that Tenon sets itself. */
const RESERVED = ['PATH', 'HOME', 'TMPDIR', 'TENON_TOOLS'];

export async function listEnvironments(db: Database, orgId: string): Promise<Environment[]> {
  const rows = await db
    .selectFrom('environments')
    .select('body')
    .where('org_id', '=', orgId)
    .orderBy('name')
    .execute();
  return rows.map(({ body }) => JSON.parse(body));
}

export async function environmentNamed(
  db: Database,
  orgId: string,
  name: string,
): Promise<Environment> {
  const found = (await listEnvironments(db, orgId)).find((it) => it.name === name);
  if (found) return found;
  throw new ApiError(
    404,
    'usage',
    `There is no environment "${name}". An admin adds one with: tenon env add`,
  );
}

/** Adds an environment, or replaces the one with that name. */
export async function saveEnvironment(
  db: Database,
  vault: Vault,
  orgId: string,
  given: NewEnvironment,
  by: Authority,
): Promise<Environment> {
  const problem = problemWith(given, by);
  if (problem) throw new ApiError(400, 'usage', problem);
  for (const name of given.repos) await repoNamed(db, orgId, name);
  const known = (await listEnvironments(db, orgId)).find(({ name }) => name === given.name);
  const id = known?.id ?? newId();
  const secrets: [string, string][] = [];
  for (const [name, value] of Object.entries(given.secrets)) {
    const kept = new Map(Object.entries(known?.secrets ?? {})).get(name);
    const sealed = value === null ? kept : await vault.seal(value, `${id} ${name}`);
    if (!sealed)
      throw new ApiError(400, 'usage', `The secret ${name} has no value, and none is stored.`);
    secrets.push([name, sealed]);
  }
  const environment = {
    ...given,
    id,
    repos: [...new Set(given.repos)],
    secrets: Object.fromEntries(secrets),
  };
  const body = JSON.stringify(environment);
  await db
    .insertInto('environments')
    .values({ org_id: orgId, name: given.name, body })
    .onConflict((conflict) => conflict.columns(['org_id', 'name']).doUpdateSet({ body }))
    .execute();
  return environment;
}

export async function removeEnvironment(db: Database, orgId: string, name: string): Promise<void> {
  await environmentNamed(db, orgId, name);
  await db
    .deleteFrom('environments')
    .where('org_id', '=', orgId)
    .where('name', '=', name)
    .execute();
}

export function secretsOf({ id, secrets }: Environment, vault: Vault): Record<string, string> {
  return Object.fromEntries(
    Object.entries(secrets).map(([name, sealed]) => [name, vault.open(sealed, `${id} ${name}`)]),
  );
}

/** Adds the environment's secrets to those that a workspace has had. */
export function noteSecrets(hosting: Hosting, { id, secrets }: Environment): void {
  const now = Object.entries(secrets).map(([name, sealed]) => ({
    name,
    sealed,
    owner: `${id} ${name}`,
  }));
  hosting.secrets = [
    ...new Map([...(hosting.secrets ?? []), ...now].map((it) => [it.sealed, it])).values(),
  ];
}

export function knownSecrets(
  { secrets = [] }: Hosting,
  vault: Vault,
): [name: string, value: string][] {
  return secrets.flatMap(({ name, sealed, owner }): [string, string][] => {
    try {
      return [[name, vault.open(sealed, owner)]];
    } catch {
      // The key was lost, and the secrets were given again.
      return [];
    }
  });
}

function problemWith(
  { variables, secrets, hosts }: NewEnvironment,
  by: Authority,
): string | undefined {
  const reserved = RESERVED.find((name) => name in variables || name in secrets);
  if (reserved)
    return `${reserved} is set by Tenon. To add programs, install them into $TENON_TOOLS/bin.`;
  const inward = hosts.find(
    (host) => isIP(host) || /(^|\.)(localhost|internal)\.?$|^[\dx.]+$/.test(host),
  );
  if (inward && by !== 'operator')
    return `${inward} may be on the server's own network, so it can be allowed only there, with: tenon env add`;
  return hosts.map(problemWithHost).find(Boolean);
}
