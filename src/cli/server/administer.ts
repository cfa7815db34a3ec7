// `tenon token` and `tenon org`. They work on the server's database itself, whether or not it is running.

import { ROUTES } from '../../api/routes.js';
import { limits, type OrgLimits } from '../../api/schemas.js';
import { validate } from '../../api/validate.js';
import { TenonError } from '../../core/errors.js';
import { issueToken, serverFile, type TokenRequest } from '../../server/admin.js';
import { type Database, openServerDatabase } from '../../server/data/database.js';
import { countRunning } from '../../server/data/jobs.js';
import { listOrgs, type Org, setLimits } from '../../server/data/orgs.js';
import { listTokens, revokeToken } from '../../server/data/tokens.js';
import { readUsage, thisMonth } from '../../server/data/usage.js';
import { changeUser, listUsers } from '../../server/data/users.js';
import { tenonHome } from '../../system/tenon-home.js';
import { describeCost, describeCount, describeTime } from '../output/describe.js';
import { stdout } from '../output/terminal.js';
import { databaseUrl } from './database-url.js';
import { HostingAdministration } from './hosting.js';

export class Administration {
  readonly #db: Database;

  private constructor(db: Database) {
    this.#db = db;
  }

  static async use(work: (it: Administration) => Promise<void>): Promise<void> {
    const url = databaseUrl();
    const db = await openServerDatabase(url ? { url } : serverFile(tenonHome()));
    await work(new Administration(db)).finally(() => db.destroy());
  }

  async createToken(request: TokenRequest): Promise<void> {
    stdout.line(await issueToken(this.#db, request));
  }

  async listTokens(orgName: string): Promise<void> {
    const { id: orgId } = await this.#org(orgName);
    for (const { id, createdAt, user, label = '' } of await listTokens(this.#db, { orgId })) {
      stdout.line([id, describeTime(createdAt), user, label].join('  ').trimEnd());
    }
  }

  async revokeToken(orgName: string, id: string): Promise<void> {
    await revokeToken(this.#db, { orgId: (await this.#org(orgName)).id }, id);
    stdout.line(`Revoked ${id}.`);
  }

  async setLimits(name: string, given: Partial<OrgLimits>): Promise<void> {
    const change = validate('limit', limits.partial(), given);
    await this.#print(await setLimits(this.#db, (await this.#org(name)).id, change));
  }

  async show(name: string | undefined, month = thisMonth()): Promise<void> {
    validate('option', ROUTES.getUsage.query, { month });
    for (const org of name === undefined ? await listOrgs(this.#db) : [await this.#org(name)]) {
      await this.#print(org);
      const members = await listUsers(this.#db, org.id);
      const names = members.map((it) => (it.role === 'admin' ? `${it.name} (admin)` : it.name));
      stdout.line(`  members       ${names.join(', ')}`);
      const usage = await readUsage(this.#db, org.id, month);
      for (const { user, requests, inputTokens, outputTokens, cost } of usage) {
        const tokens = `${describeCount(inputTokens)} tokens in, ${describeCount(outputTokens)} out`;
        stdout.line(
          `  ${month}       ${user}: ${requests} requests, ${tokens}, ${describeCost(cost)}`,
        );
      }
    }
  }

  async removeMember(name: string, user: string): Promise<void> {
    await changeUser(this.#db, (await this.#org(name)).id, user, 'removed');
    stdout.line(`Removed ${user}. Their tokens are revoked, and their runs are being stopped.`);
  }

  async hosting(orgName: string): Promise<HostingAdministration> {
    return new HostingAdministration(this.#db, (await this.#org(orgName)).id);
  }

  async #print({ id, name, maxRuns, maxMonthlyCost, models }: Org): Promise<void> {
    stdout.line(name, 'bold');
    stdout.line(`  runs          ${await countRunning(this.#db, id)} active, limit ${maxRuns}`);
    stdout.line(
      `  monthly cost  ${maxMonthlyCost === null ? 'no limit' : `limit $${maxMonthlyCost}`}`,
    );
    stdout.line(`  models        ${models?.join(', ') ?? 'any that the server has'}`);
  }

  async #org(name: string): Promise<Org> {
    const all = await listOrgs(this.#db);
    const found = all.find((it) => it.name === name);
    if (found) return found;
    const fix =
      all.length > 0
        ? `There are: ${all.map((it) => it.name).join(', ')}.`
        : 'Its first token makes one: tenon token create';
    throw new TenonError(
      'usage',
      `There is no organization "${name}" in ${databaseUrl() ? 'TENON_DATABASE_URL' : serverFile(tenonHome())}. ${fix}`,
    );
  }
}
