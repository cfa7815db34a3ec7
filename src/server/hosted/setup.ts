import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { withDeadline } from '../../core/abort.js';
import { clipMiddle } from '../../core/clip.js';
import { TenonError } from '../../core/errors.js';
import { newId } from '../../core/ids.js';
import type { Masker } from '../../core/masker.js';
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

/** Until an agent has been there, all that a workspace has besides its commit is left from a setup that failed. */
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
  sandboxFolder: string;
  masker: Masker;
  /** Where commands start. */
  cwd: string;
  repos: readonly WorkspaceRepo[];
  environment: Environment;
  /** That of this environment's results, which the sandbox can read. */
  cacheFolder: string;
}

/**
 * Runs an environment's setup, unless this workspace has run it on the same inputs. One that `isFresh`
 * holds nothing of an agent's yet, so it can take another thread's result, or leave its own for the next.
 */
export async function setUp(context: SetupContext, run: Run, isFresh: boolean): Promise<void> {
  const { sandbox, repos, environment, cacheFolder } = context;
  if (environment.setup.length === 0) return;
  const key = await keyOf(context);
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

  // A checkpoint may have brought back ignored files, which are for no other thread.
  const areNew = await Promise.all(
    repos.map(
      async ({ branch }) =>
        !branch.checkout.checkpoint && (await branch.tip()) === branch.base.commit,
    ),
  );
  if (!isFresh || isRestored || areNew.includes(false)) return;
  await keep(context, archive).catch((error) =>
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

/** Such commands run the repository's code, which an agent may have changed. */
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

/** Has it run again, the next time. */
export async function forgetSetup(sandbox: HostedSandbox): Promise<void> {
  await sandbox.script(sandbox.root, `rm -f ${STAMP}`);
}

/** From the server's own copy of the commits, so that no workspace can claim another's result. */
async function keyOf({ environment, repos }: SetupContext): Promise<string> {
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

async function keep(
  { sandbox, sandboxFolder, repos, cacheFolder, masker }: SetupContext,
  archive: string,
): Promise<void> {
  for (const { copy } of repos) {
    const changed = await copy.git.paths(['diff', '-z', '--name-only', 'HEAD']);
    const lost = changed.find((it) => !MANIFEST.test(basename(it)));
    if (lost) throw new Error(`it changes the tracked file ${lost}.`);
  }
  const partial = join(sandboxFolder, '..', ARCHIVE);
  try {
    await sandbox.script(sandbox.root, PACK_UP, ...repos.map(({ copy }) => copy.folder));
    await pipeline(
      withoutSecret(readUntrustedFile(join(sandboxFolder, ARCHIVE), MAX.archiveBytes), masker),
      createWriteStream(partial, { mode: 0o600 }),
    );
    renameSync(partial, archive);
  } finally {
    for (const file of [partial, join(sandboxFolder, ARCHIVE)]) rmSync(file, { force: true });
  }
  const all = readdirSync(cacheFolder).map((name) => join(cacheFolder, name));
  for (const old of all
    .sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs)
    .slice(MAX.archives))
    rmSync(old);
}
