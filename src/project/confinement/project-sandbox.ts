import { join } from 'node:path';
import { messageOf } from '../../core/errors.js';
import type { Execution, Executor } from '../../workspace/commands/executor.js';
import { disarmRepository } from '../../workspace/git/new-repository.js';
import { isFolder, userHome } from '../../workspace/paths.js';
import { identityOf } from '../../workspace/sandbox/guarded-paths.js';
import { packageCaches } from '../../workspace/sandbox/package-caches.js';
import { Sandbox } from '../../workspace/sandbox/sandbox.js';
import type { Surroundings } from '../surroundings.js';
import { withoutSecrets } from './credentials.js';
import { isListed, REGISTRIES } from './hosts.js';
import { layOut } from './layout.js';

const LOOPBACK = ['localhost', '127.0.0.1', '::1'];
const SETUP_MS = 60_000;

/** Or `npm test` would raise a question about a host, only to look for a newer npm. */
const NO_CALLS_HOME = {
  npm_config_update_notifier: 'false',
  NO_UPDATE_NOTIFIER: '1',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
  DENO_NO_UPDATE_CHECK: '1',
  CHECKPOINT_DISABLE: '1',
  DO_NOT_TRACK: '1',
  NEXT_TELEMETRY_DISABLED: '1',
  YARN_ENABLE_TELEMETRY: '0',
  DOTNET_CLI_TELEMETRY_OPTOUT: '1',
};

interface Options {
  temporary: string;
  hosts(): readonly string[];
  passEnv?: readonly string[];
  askAboutHost(host: string): Promise<boolean>;
  onQuarantine(line: string): void;
}

/** A project's sandbox, not yet started, and an executor that gives commands its variables. */
export function projectSandbox(
  surroundings: Surroundings,
  { temporary, hosts, passEnv, ...hooks }: Options,
): { sandbox: Sandbox; executor: Executor } {
  const { place, home, env } = surroundings;
  const caches = packageCaches(place, { ...env, HOME: userHome(env) }, temporary);
  const quarantine = join(home, 'blocked');
  const sandbox = new Sandbox(
    async () => {
      const layout = await layOut(surroundings);
      return { ...layout, writable: [...layout.writable, ...[caches.folder].filter(isFolder)] };
    },
    {
      env,
      temporary,
      ...hooks,
      hosts: hosts()
        .map((host) => host.trim().toLowerCase())
        .filter((host) => host !== REGISTRIES),
      quarantine,
    },
  );

  const run: Executor = (request) => {
    // The sandbox has a loopback of its own. A name that the user lists means this machine's.
    const direct = LOOPBACK.filter((name) => !isListed(hosts(), name)).join();
    const own = { ...caches.variables, ...NO_CALLS_HOME, NO_PROXY: direct, no_proxy: direct };
    const variables = { ...request.env, ...own };
    return sandbox.executor({ ...request, env: withoutSecrets(variables, passEnv) });
  };
  const setUp = async () => {
    if (!caches.setup) return;
    const { command, env: own } = caches.setup;
    const setup = await run({ command, cwd: temporary, env: { ...env, ...own }, onOutput() {} });
    const timer = setTimeout(setup.stop, SETUP_MS);
    await setup.ended.finally(() => clearTimeout(timer));
  };
  let ready: Promise<unknown> | undefined;
  const executor: Executor = async (request) => {
    // Without it, packages are merely downloaded again.
    ready ??= setUp().catch(() => undefined);
    await ready;
    if (identityOf(join(place.root, '.git'))) return run(request);
    return followedBy(await run(request), async () => {
      const lines = await disarmRepository({ root: place.root, env }, quarantine).catch((error) => [
        `Check the hooks and config of the new repository, as Tenon could not: ${messageOf(error)}`,
      ]);
      for (const line of lines) {
        request.onOutput(`\n[sandbox] ${line}\n`);
        hooks.onQuarantine(line);
      }
    });
  };
  return { sandbox, executor };
}

/** Does `work` when the command's shell has exited, and again when its last child has. */
function followedBy(execution: Execution, work: () => Promise<void>): Execution {
  const exited = execution.exited.finally(work);
  const ended = Promise.all([execution.ended, exited]).then(work);
  return { id: execution.id, exited, ended, stop: () => execution.stop().then(() => ended) };
}
