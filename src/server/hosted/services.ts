import { setTimeout as sleep } from 'node:timers/promises';
import { preview } from '../../core/clip.js';
import { TenonError } from '../../core/errors.js';
import type { Run } from '../../core/run.js';
import { shellWord } from '../../core/shell-word.js';
import { visibleText } from '../../workspace/commands/visible-text.js';
import type { Environment } from '../data/environments.js';
import { asSetup, confirmUnjailed, type Site } from './setup.js';

const READY_MS = 120_000;
const POLL_MS = 200;

type Service = Environment['services'][number];

/** Starts each service that is not up, in order, and waits until it is. They end with the jail. */
export async function startServices(site: Site, run: Run): Promise<void> {
  for (const [n, service] of site.environment.services.entries()) {
    const file = `${site.box.root}/logs/service-${n + 1}`;
    const hasBegun = async () =>
      (await site.box.exec(['test', '-e', `${file}.log`], site.box.root)).code === 0;
    if ((await hasBegun()) && (await isReady(site, service, run))) continue;
    await asSetup(site, () => start(site, service, file, run));
  }
}

async function start(site: Site, service: Service, file: string, run: Run): Promise<void> {
  const { box, cwd } = site;
  const name = service.name ?? preview(service.command, 60);
  const hooks = { signal: run.stopped };
  await confirmUnjailed(site, run, 'Start a service', service.command);
  await run.record({ type: 'status.reported', text: `Starting ${name}…` });
  await box.script(
    site.box.root,
    'rm -f "$1.failed"; printf %s "$2" > "$1.sh"',
    file,
    service.command,
  );
  // A command that leaves a daemon behind ends with 0, and is no failure.
  await box.shell(
    `(bash ${shellWord(file)}.sh || touch ${shellWord(file)}.failed) > ${shellWord(file)}.log 2>&1 &`,
    cwd,
    hooks,
  );
  const deadline = Date.now() + READY_MS;
  while (!(await isReady(site, service, run))) {
    const hasFailed = (await box.exec(['test', '-e', `${file}.failed`], site.box.root)).code === 0;
    if (hasFailed || Date.now() > deadline) {
      const log: string[] = [];
      await box.shell(`tail -c 2000 ${shellWord(file)}.log`, cwd, {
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

async function isReady({ box, cwd }: Site, { ready }: Service, run: Run): Promise<boolean> {
  const asking =
    'fetch(process.argv[1]).then(({ ok }) => process.exit(Number(!ok)), () => process.exit(1))';
  const [, number] = /^(?:localhost:|127\.0\.0\.1:|:)?(\d+)$/.exec(ready) ?? [];
  const port = number && `: < /dev/tcp/localhost/${number}`;
  const address =
    /^http:\/\/\S+$/.test(ready) &&
    `${shellWord(process.execPath)} -e '${asking}' ${shellWord(ready)}`;
  return (
    (await box.shell(`timeout 10 bash -c ${shellWord(port || address || ready)}`, cwd, {
      signal: run.stopped,
    })) === 0
  );
}
