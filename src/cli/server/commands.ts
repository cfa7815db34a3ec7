import { type Command, InvalidArgumentError, Option } from 'commander';
import { FORGES } from '../../api/forge-names.js';
import { dollars, models } from '../flag-values.js';
import type { Administration } from './administer.js';
import type { HostingAdministration } from './hosting.js';

const administer = async (work: (it: Administration) => Promise<void>): Promise<void> =>
  (await import('./administer.js')).Administration.use(work);

function upTo(most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from 0 to ${most}.`);
  };
}

/** The commands that run a server, administer it, or sign in to one. */
export function addServerCommands(program: Command): void {
  const serving = () => import('./serve.js');
  withWorkerFlags(program.command('serve'))
    .description('run the server, with the default model of --model or your settings')
    .option('--port <n>', 'the port', upTo(65_535), 3500)
    .option('--no-worker', 'with Postgres, leave the runs to tenon worker')
    .action(async (_flags, command: Command) => (await serving()).serve(command.optsWithGlobals()));
  withWorkerFlags(program.command('worker'))
    .description('work the runs of the servers that share TENON_DATABASE_URL')
    .option('--port <n>', 'serve /healthz and /metrics there', upTo(65_535))
    .action(async (_flags, command: Command) => (await serving()).work(command.optsWithGlobals()));
  program
    .command('move-to-postgres')
    .description("copy a stopped server's data to the empty database of TENON_DATABASE_URL")
    .action(async () => (await serving()).move());
  program
    .command('web')
    .description('open the web app for this repository')
    .option('--port <n>', 'by default, the one that it had last time', upTo(65_535))
    .option('--no-open', 'only print the link')
    .action(async (_flags, command: Command) =>
      (await import('./web.js')).web(command.optsWithGlobals()),
    );
  program
    .command('login <url>')
    .description(
      'store a token for a server, from a prompt, stdin or TENON_API_KEY, and use that server',
    )
    .action(async (url: string) => (await import('./login.js')).login(url));
  program
    .command('logout [url]')
    .description('forget that token, and run by itself again')
    .action(async (url?: string) => (await import('./login.js')).logout(url));
  addTokens(program.command('token').description("make, list and revoke a server's tokens"));
  addOrgs(
    program.command('org').description("show a server's organizations, and set their limits"),
  );
  addRepos(program.command('repo').description('register the repositories of hosted threads'));
  addEnvironments(program.command('env').description('define the environments of hosted threads'));
}

function withWorkerFlags(command: Command): Command {
  return command
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option(
      '--concurrency <n>',
      'with Postgres, how many runs it works at once (default: 50)',
      upTo(100_000),
    )
    .option(
      '--pause-after <seconds>',
      'how long a run waits for a client or an answer',
      upTo(86_400),
      60,
    )
    .option('--drain <seconds>', 'how long runs may go on after SIGTERM', upTo(86_400), 8)
    .option(
      '--reclaim-after <hours>',
      'how long an idle hosted thread keeps its files',
      upTo(100_000),
      24,
    );
}

function addTokens(token: Command): void {
  token
    .command('create')
    .description('print a new token, making the organization and the user if they are new')
    .requiredOption('--org <name>')
    .requiredOption('--user <name>')
    .addOption(
      new Option('--role <role>', 'by default, only the first user is an admin').choices([
        'admin',
        'member',
      ]),
    )
    .option('--email <address>', 'for the commits of their hosted threads')
    .option('--label <text>', 'what it is for')
    .action((flags) => administer((it) => it.createToken(flags)));
  token
    .command('list')
    .description("list an organization's tokens by their ids")
    .requiredOption('--org <name>')
    .action(({ org }) => administer((it) => it.listTokens(org)));
  token
    .command('revoke <id>')
    .description('revoke a token, and end its streams')
    .requiredOption('--org <name>')
    .action((id: string, { org }) => administer((it) => it.revokeToken(org, id)));
}

function addOrgs(org: Command): void {
  const orNone =
    <T>(word: string, parse: (text: string) => T) =>
    (text: string) =>
      text === word ? false : parse(text);
  const limit = <T>(value: T | false): T | null => (value === false ? null : value);
  org
    .command('show [org]', { isDefault: true })
    .description('show limits, members, and what each user has spent')
    .option('--month <yyyy-mm>', 'by default, this one')
    .action((name: string | undefined, { month }) => administer((it) => it.show(name, month)));
  org
    .command('set <org>')
    .description('change its limits')
    .option('--max-runs <n>', 'how many runs may be active at once', upTo(1_000_000))
    .option('--max-monthly-cost <usd>', 'or none', orNone('none', dollars))
    .option(
      '--models <list>',
      'those allowed, separated by commas, with * for any text; or any',
      orNone('any', models),
    )
    .action((name: string, flags) => {
      const limits = {
        maxRuns: flags.maxRuns,
        maxMonthlyCost: limit(flags.maxMonthlyCost),
        models: limit(flags.models),
      };
      return administer((it) => it.setLimits(name, limits));
    });
  org
    .command('remove-member <org> <user>')
    .description('remove a user, revoke their tokens and stop their runs')
    .action((name: string, user: string) => administer((it) => it.removeMember(name, user)));
}

function hosting(org: string, work: (it: HostingAdministration) => Promise<void>): Promise<void> {
  return administer(async (it) => work(await it.hosting(org)));
}

function inOrg(parent: Command, usage: string, description: string): Command {
  return parent.command(usage).description(description).requiredOption('--org <name>');
}

function addRepos(repo: Command): void {
  inOrg(repo, 'add <name> <url>', 'register one, or change it; a local path works too')
    .addOption(new Option('--forge <kind>', 'by default it is found out').choices(FORGES))
    .option('--token-stdin', 'read its token from stdin; or set TENON_FORGE_TOKEN')
    .action((name: string, url: string, flags) =>
      hosting(flags.org, (it) => it.addRepo(name, url, flags)),
    );
  inOrg(repo, 'list', 'list them').action(({ org }) => hosting(org, (it) => it.listRepos()));
  inOrg(repo, 'remove <name>', 'forget one, and its token').action((name: string, { org }) =>
    hosting(org, (it) => it.removeRepo(name)),
  );
}

function addEnvironments(env: Command): void {
  inOrg(env, 'add <file>', 'add or replace one, from YAML or JSON').action(
    (file: string, { org }) => hosting(org, (it) => it.addEnvironment(file)),
  );
  inOrg(env, 'list', 'list them').action(({ org }) => hosting(org, (it) => it.listEnvironments()));
  inOrg(env, 'remove <name>', 'forget one, and its secrets').action((name: string, { org }) =>
    hosting(org, (it) => it.removeEnvironment(name)),
  );
}
