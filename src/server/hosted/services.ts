import { setTimeout as sleep } from 'node:timers/promises';
import { preview } from '../../core/clip.js';
import { TenonError } from '../../core/errors.js';
import type { Run } from '../../core/run.js';
import { shellWord } from '../../core/shell-word.js';
import { visibleText } from '../../workspace/commands/visible-text.js';
import type { Environment } from '../data/environments.js';
import { asSetup, confirmUnsandboxed, type SetupContext } from './setup.js';

const READY_MS = 120_000;
const POLL_MS = 200;

type Service = Environment['services'][number];

/** Starts each service that is not up, in order, and waits until it is. They end with the sandbox. */
export async function startServices(context: SetupContext, run: Run): Promise<void> {
  for (const [n, service] of context.environment.services.entries()) {
    const file = `${context.sandbox.root}/logs/service-${n + 1}`;
    const hasBegun = async () =>
      (await context.sandbox.exec(['test', '-e', `${file}.log`], context.sandbox.root)).code === 0;
    if ((await hasBegun()) && (await isReady(context, service, run))) continue;
    await asSetup(context, () => start(context, service, file, run));
  }
}

async function start(
  context: SetupContext,
  service: Service,
  file: string,
  run: Run,
): Promise<void> {
  const { sandbox, cwd } = context;
  const name = service.name ?? preview(service.command, 60);
  const hooks = { signal: run.stopped };
  await confirmUnsandboxed(context, run, 'Start a service', service.command);
  await run.record({ type: 'status.reported', text: `Starting ${name}…`, isTransient: true });
  await sandbox.script(
    context.sandbox.root,
    'rm -f "$1.failed"; printf %s "$2" > "$1.sh"',
    file,
    service.command,
  );
  // A command that leaves a daemon behind ends with 0, and is no failure.
  await sandbox.shell(
    `(bash ${shellWord(file)}.sh || touch ${shellWord(file)}.failed) > ${shellWord(file)}.log 2>&1 &`,
    cwd,
    hooks,
  );
  const deadline = Date.now() + READY_MS;
  while (!(await isReady(context, service, run))) {
    const hasFailed =
      (await sandbox.exec(['test', '-e', `${file}.failed`], context.sandbox.root)).code === 0;
    if (hasFailed || Date.now() > deadline) {
      const log: string[] = [];
      await sandbox.shell(`tail -c 2000 ${shellWord(file)}.log`, cwd, {
        ...hooks,
        onOutput: (text) => log.push(text),
      });
      const what = hasFailed
        ? 'ended before it was ready'
        : `did not pass its check, \`${preview(service.ready, 100)}\`, in ${READY_MS / 1_000} s`;
      throw new TenonError(
        'failed',
        `The service ${name} ${what}.\n${visibleText(log.join(''))}`.trimEnd(),
      );
    }
    await sleep(POLL_MS);
  }
}

async function isReady(
  { sandbox, cwd }: SetupContext,
  { ready }: Service,
  run: Run,
): Promise<boolean> {
  const asking =
    'fetch(process.argv[1]).then(({ ok }) => process.exit(Number(!ok)), () => process.exit(1))';
  const [, number] = /^(?:localhost:|127\.0\.0\.1:|:)?(\d+)$/.exec(ready) ?? [];
  const port = number && `: < /dev/tcp/localhost/${number}`;
  const address =
    /^http:\/\/\S+$/.test(ready) &&
    `${shellWord(process.execPath)} -e '${asking}' ${shellWord(ready)}`;
  return (
    (await sandbox.shell(`timeout 10 bash -c ${shellWord(port || address || ready)}`, cwd, {
      signal: run.stopped,
    })) === 0
  );
}
