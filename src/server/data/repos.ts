import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import type { Selectable } from 'kysely';
import { ApiError } from '../../api/api-error.js';
import type { NewRepo } from '../../api/hosting.js';
import { newId } from '../../core/ids.js';
import type { Database, ServerTables } from './database.js';
import type { Vault } from './vault.js';

export interface Repo extends Omit<NewRepo, 'token'> {
  id: string;
  /** Encrypted. */
  sealedToken?: string;
}

/** Only the operator, who runs the server, may name a local path or use the server's SSH keys. */
export type Authority = 'operator' | 'admin';

export async function listRepos(db: Database, orgId: string): Promise<Repo[]> {
  return (
    await db.selectFrom('repos').selectAll().where('org_id', '=', orgId).orderBy('name').execute()
  ).map(toRepo);
}

export async function repoNamed(db: Database, orgId: string, name: string): Promise<Repo> {
  const all = await listRepos(db, orgId);
  const found = all.find((it) => it.name === name);
  if (found) return found;
  const fix =
    all.length > 0
      ? `There are: ${all.map((it) => it.name).join(', ')}.`
      : 'An admin adds one with: tenon repo add';
  throw new ApiError(404, 'usage', `There is no repository "${name}". ${fix}`);
}

/** Adds a repository, or changes the one with that name. A stored token is dropped if the host changes. */
export async function saveRepo(
  db: Database,
  vault: Vault,
  orgId: string,
  given: NewRepo,
  by: Authority,
): Promise<Repo> {
  const known = (await listRepos(db, orgId)).find(({ name }) => name === given.name);
  const { url, token = given.token } =
    known?.url === given.url ? { url: known.url } : readAddress(given.url, by);
  const id = known?.id ?? newId();
  const kept = known && originOf(known.url) === originOf(url) ? known.sealedToken : undefined;
  const sealed = token === undefined ? kept : token ? await vault.seal(token, id) : undefined;
  const change = {
    url,
    forge: given.forge ?? (known?.url === url ? known.forge : undefined) ?? null,
    token: sealed ?? null,
  };
  await db
    .insertInto('repos')
    .values({ id, org_id: orgId, name: given.name, ...change })
    .onConflict((conflict) => conflict.column('id').doUpdateSet(change))
    .execute();
  return repoNamed(db, orgId, given.name);
}

export async function removeRepo(db: Database, orgId: string, name: string): Promise<void> {
  const { id } = await repoNamed(db, orgId, name);
  await db.deleteFrom('repos').where('id', '=', id).execute();
}

/** Separates a token from a URL, because git would print it and write it to plain files. */
function readAddress(address: string, by: Authority): { url: string; token?: string } {
  const refusal = (text: string) => new ApiError(400, 'usage', text);
  if (/^https?:\/\//i.test(address)) {
    if (!URL.canParse(address)) throw refusal("The repository's address is not a URL.");
    const { origin, pathname, username, password } = new URL(address);
    // Unlike decodeURIComponent, percentDecode accepts a % that encodes nothing.
    const token = percentDecode(password || (username.length >= 20 ? username : '')) || undefined;
    return { url: origin + pathname.replace(/\/+$/, ''), token };
  }
  if (by !== 'operator')
    throw refusal(
      'Give an http(s) address. A path or SSH can be added only on the server, with: tenon repo add',
    );
  if (/^(ssh:\/\/\w|\w[\w.-]*@\w[\w.-]*:)/.test(address)) return { url: address };
  const path = resolve(address.replace(/^file:\/\//, '').replace(/^~(?=\/)/, homedir));
  if (existsSync(path)) return { url: path };
  throw refusal(`${path} does not exist. Give a folder, an http(s) address or an SSH address.`);
}

function originOf(url: string): string {
  return /^https?:/.test(url) ? new URL(url).origin : url;
}

function toRepo({ id, name, url, forge, token }: Selectable<ServerTables['repos']>): Repo {
  return { id, name, url, forge: forge ?? undefined, sealedToken: token ?? undefined };
}
