import type { Selectable } from 'kysely';
import type { OrgLimits } from '../../api/schemas.js';
import { newId } from '../../core/ids.js';
import type { Database, ServerTables } from './database.js';

const DEFAULT_MAX_RUNS = 10;

export type Org = { id: string; name: string } & OrgLimits;

export async function ensureOrg(db: Database, name: string): Promise<Org> {
  const insert = db.insertInto('orgs').values({ id: newId(), name, max_runs: DEFAULT_MAX_RUNS });
  await insert.onConflict((conflict) => conflict.doNothing()).execute();
  return toOrg(
    await db.selectFrom('orgs').selectAll().where('name', '=', name).executeTakeFirstOrThrow(),
  );
}

export async function listOrgs(db: Database): Promise<Org[]> {
  return (await db.selectFrom('orgs').selectAll().orderBy('name').execute()).map(toOrg);
}

export async function getOrg(db: Database, id: string): Promise<Org> {
  return toOrg(
    await db.selectFrom('orgs').selectAll().where('id', '=', id).executeTakeFirstOrThrow(),
  );
}

/** What `limits` leaves out stays as it is. */
export async function setLimits(
  db: Database,
  id: string,
  limits: Partial<OrgLimits>,
): Promise<Org> {
  const { maxRuns, maxMonthlyCost, models } = limits;
  const change = {
    id,
    max_runs: maxRuns,
    max_monthly_cost: maxMonthlyCost,
    models: models && JSON.stringify(models),
  };
  await db.updateTable('orgs').set(change).where('id', '=', id).execute();
  return getOrg(db, id);
}

/** Locks the organization's row until the transaction ends. */
export async function lockOrg(trx: Database, id: string): Promise<Org> {
  const update = trx.updateTable('orgs').set((eb) => ({ max_runs: eb.ref('max_runs') }));
  return toOrg(await update.where('id', '=', id).returningAll().executeTakeFirstOrThrow());
}

function toOrg(row: Selectable<ServerTables['orgs']>): Org {
  const { id, name, max_runs: maxRuns, max_monthly_cost: maxMonthlyCost, models } = row;
  return { id, name, maxRuns, maxMonthlyCost, models: models === null ? null : JSON.parse(models) };
}
