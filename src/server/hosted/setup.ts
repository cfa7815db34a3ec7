import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { withDeadline } from '../../core/abort.js';
import { clipMiddle } from '../../core/clip.js';
import { TenonError } from '../../core/errors.js';
import { newId } from '../../core/ids.js';
import type { Run } from '../../core/run.js';
import { visibleText } from '../../workspace/commands/visible-text.js';
import type { Environment } from '../data/environments.js';
import type { WorkspaceRepo } from './branch.js';
import type { HostedSandbox } from './sandbox/hosted-sandbox.js';
import { readUntrustedFile } from './sandbox/read-untrusted-file.js';
import { withoutSecret } from './secret-search.js';

const TIMEOUT_MS = 1_800_000;
const MAX = { output: 16_000, inError: 2_000, archiveBytes: 5_000_000_000, archives: 3 };
const [STAMP, ARCHIVE] = ['setup.key', 'out.tar'];

/** The files that say what a project depends on. */
const MANIFEST =
  /^(package(-lock)?\.json|.*\.lockb?|pnpm-(lock|workspace)\.yaml|\.(npm|nvm|yarn)rc.*|(requirements|constraints).*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|Pipfile|go\.(mod|sum|work)|Cargo\.toml|rust-toolchain.*|Gemfile|composer\.json|pom\.xml|.*\.gradle(\.kts)?|.*\.csproj|mix\.exs|pubspec\.yaml|Makefile|\.tool-versions|\.python-version|mise\.toml)$/;

/** Cleans up after a failed setup. The file `entered` shows that an agent has worked here: then all stays. */
const START_OVER = `
[ ! -e entered ] || exit 0
chmod -R u+rwX home tools; rm -rf home tools; mkdir -p home tools/bin
for copy; do git -C "$copy" reset -q --hard; git -C "$copy" clean -qffdx; done`;

const PACK_UP = `
{ printf '%s\\0' tools home
  for copy; do (cd "$copy" && git ls-files -z --others --directory | sed -z "s|^|work/\${copy##*/}/|"); done
} | tar --null --files-from=- -cf ${ARCHIVE}`;

export interface SetupContext {
  sandbox: HostedSandbox;
  /** Where commands start. */
  cwd: string;
  repos: readonly WorkspaceRepo[];
  environment: Environment;
  /** The folder of this environment's cached setups, which the sandbox can read. */
  cacheFolder: string;
}

/**
 * Runs an environment's setup, unless this workspace has run it on the same inputs. A workspace that
 * `isFresh` holds no work of an agent's, so it may use a cached setup, or put its own in the cache.
 */
export async function setUp(context: SetupContext, run: Run, isFresh: boolean): Promise<void> {
  const { sandbox, repos, environment, cacheFolder } = context;
  if (environment.setup.length === 0) return;
  const key = await cacheKeyOf(context);
  if ((await sandbox.script(sandbox.root, `cat ${STAMP} 2>/dev/null || true`)) === key) return;
  const archive = join(cacheFolder, `${key}.tar`);
  let isRestored = false;
  const work = async (): Promise<void> => {
    isRestored =
      isFresh &&
      existsSync(archive) &&
      (await sandbox.exec(['tar', '--skip-old-files', '-xf', archive], sandbox.root)).code === 0;
    if (isRestored)
      return run.record({ type: 'status.reported', text: 'Setup came from the cache.' });
    for (const command of environment.setup) await runCommand(context, command, run);
  };
  await confirmUnsandboxed(
    context,
    run,
    "Run the environment's setup",
    environment.setup.join('\n'),
  );
  await forgetSetup(sandbox);
  if (!isFresh)
    await sandbox.script(sandbox.root, START_OVER, ...repos.map(({ copy }) => copy.folder));
  await asSetup(context, work);
  await sandbox.script(sandbox.root, `printf %s "$1" > ${STAMP}`, key);

  // A checkpoint may have brought back ignored files, which no other thread may get.
  const areNew = await Promise.all(
    repos.map(
      async ({ branch }) =>
        !branch.checkout.checkpoint && (await branch.tip()) === branch.base.commit,
    ),
  );
  if (!isFresh || isRestored || areNew.includes(false)) return;
  await saveToCache(context, archive).catch((error) =>
    run.warn(`Setup could not be cached: ${error.message}`),
  );
}

/** What `work` changes stays out of commits. */
export function asSetup({ repos }: SetupContext, work: () => Promise<void>): Promise<void> {
  return repos.reduce(
    (inner, { copy, branch }) =>
      () =>
        copy.files.aroundSetup(branch.base.commit, inner),
    work,
  )();
}

/** Asks before a setup or a service runs without a sandbox: an agent may have changed the code that it runs. */
export async function confirmUnsandboxed(
  { sandbox }: SetupContext,
  run: Run,
  action: string,
  subject: string,
): Promise<void> {
  if (sandbox.isIsolated) return;
  const reason = 'It would run outside any sandbox, with your rights.';
  const { decision } = await run.approve(`setup_${run.runId}`, { action, subject, reason });
  if (decision !== 'allow')
    throw new TenonError('failed', 'The environment was not prepared, as that was not allowed.');
}

/** Makes the next run repeat the setup. */
export async function forgetSetup(sandbox: HostedSandbox): Promise<void> {
  await sandbox.script(sandbox.root, `rm -f ${STAMP}`);
}

/** The cache key. It comes from the server's copy of the commits, so a workspace cannot forge it. */
async function cacheKeyOf({ environment, repos }: SetupContext): Promise<string> {
  const { setup, variables, secrets, hosts } = environment;
  const words = new Set(
    setup.flatMap((it) => it.split(/[\s;&|<>()"'=]+/)).map((it) => basename(it)),
  );
  const inputs = repos.map(async ({ branch }) => {
    const entries = (
      await branch.repository.run(['ls-tree', '-r', '-z', await branch.tip()])
    ).split('\0');
    const nameOf = (entry: string): string => basename(entry.slice(entry.indexOf('\t') + 1));
    const files = entries.filter((it) => MANIFEST.test(nameOf(it)) || words.has(nameOf(it)));
    return [branch.checkout.repo, branch.base.name, files];
  });
  const all = [setup, variables, secrets, hosts, process.version, await Promise.all(inputs)];
  return createHash('sha256').update(JSON.stringify(all)).digest('hex');
}

async function runCommand(
  { sandbox, cwd }: SetupContext,
  command: string,
  run: Run,
): Promise<void> {
  const callId = `setup_${newId()}`;
  let printed = '';
  const onOutput = (text: string): void => {
    printed = clipMiddle(printed + text, 4 * MAX.output);
    run.emit({ type: 'output.delta', callId, text });
  };
  await run.record({ type: 'setup.started', callId, command });
  const deadline = { ms: TIMEOUT_MS, reason: 'Setup took too long.', signal: run.stopped };
  const exitCode = await withDeadline(deadline, (signal) =>
    sandbox.shell(`set -e\n${command}`, cwd, { signal, onOutput }).catch((error) => {
      if (!signal.aborted) throw error;
      return null;
    }),
  );
  const output = clipMiddle(visibleText(printed).trimEnd(), MAX.output);
  await run.record({ type: 'setup.finished', callId, command, exitCode, output });
  run.stopped.throwIfAborted();
  if (exitCode === 0) return;
  const how =
    exitCode === null ? `did not end in ${TIMEOUT_MS / 60_000} minutes` : `exited with ${exitCode}`;
  throw new TenonError(
    'failed',
    `Setup failed: \`${command}\` ${how}.\n${output.slice(-MAX.inError)}`.trimEnd(),
  );
}

async function saveToCache(
  { sandbox, repos, cacheFolder }: SetupContext,
  archive: string,
): Promise<void> {
  for (const { copy } of repos) {
    const changed = await copy.git.paths(['diff', '-z', '--name-only', 'HEAD']);
    const lost = changed.find((it) => !MANIFEST.test(basename(it)));
    if (lost) throw new Error(`it changes the tracked file ${lost}.`);
  }
  const partial = join(sandbox.hostFolder, '..', ARCHIVE);
  try {
    await sandbox.script(sandbox.root, PACK_UP, ...repos.map(({ copy }) => copy.folder));
    await pipeline(
      withoutSecret(
        readUntrustedFile(join(sandbox.hostFolder, ARCHIVE), MAX.archiveBytes),
        sandbox.masker,
      ),
      createWriteStream(partial, { mode: 0o600 }),
    );
    renameSync(partial, archive);
  } finally {
    for (const file of [partial, join(sandbox.hostFolder, ARCHIVE)]) rmSync(file, { force: true });
  }
  const all = readdirSync(cacheFolder).map((name) => join(cacheFolder, name));
  for (const old of all
    .sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs)
    .slice(MAX.archives))
    rmSync(old);
}
