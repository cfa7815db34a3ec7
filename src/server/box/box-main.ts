// The one long-lived process in a hosted thread's jail. The project's tools and git run here, so that
// nothing outside ever opens a file that a repository or an agent has written.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { RelayReport } from '../../api/relay.js';
import { onAbort, within } from '../../core/abort.js';
import type { ApprovalAnswer } from '../../core/approval.js';
import { messageOf } from '../../core/errors.js';
import type { CallHooks } from '../../core/project.js';
import { localProject } from '../../project/local-project.js';
import { readSettings } from '../../settings/settings-file.js';
import { runProgram } from '../../system/process-run.js';
import { type LentProject, serveRequest } from '../../threads/hybrid/serve-request.js';
import { commandEnvironment } from '../../workspace/commands/environment.js';
import { LiveOutput } from '../../workspace/commands/live-output.js';
import { localExecutor } from '../../workspace/commands/local-executor.js';
import { InnerSandbox, THROWAWAY } from '../../workspace/sandbox/linux/inner-sandbox.js';
import { serveInside } from '../../workspace/sandbox/linux/relay-inside.js';
import { receive, sender } from '../../workspace/sandbox/protocol.js';
import { BoxCheckpoints } from './box-checkpoints.js';
import { type BoxRequest, MAX_LINE, type ToBox } from './protocol.js';

const EXEC = { timeoutMs: 900_000, maxBytes: 8_000_000 };
const LAST_OUTPUT_MS = 100;

const send = sender<{ id: string; report: RelayReport }>(process.stdout);
const stops = new Map<string, AbortController>();
let terms = { threadId: '', env: {} as NodeJS.ProcessEnv };
const planned = new Set<string>();
const answers = new Map<number, (answer: ApprovalAnswer) => void>();
let questions = 0;
let project: LentProject | undefined;
let checkpoints: BoxCheckpoints | undefined;

async function perform(request: BoxRequest, hooks: CallHooks): Promise<unknown> {
  const { threadId } = terms;
  switch (request.method) {
    case 'configure':
      terms = { threadId: request.threadId, env: request.env };
      process.env.TMPDIR = request.env.TMPDIR;
      return undefined;
    case 'open':
      return project ? [] : open(request);
    case 'exec': {
      const [program = '', ...args] = request.argv;
      const own = { PATH: '/usr/local/bin:/usr/bin:/bin', LC_ALL: 'C', ...request.env };
      const input = request.input === undefined ? undefined : [Buffer.from(request.input)];
      const result = await runProgram(program, args, {
        ...EXEC,
        cwd: request.cwd,
        env: own,
        input,
        signal: hooks.signal,
      });
      return { ...result, stdout: result.stdout.toString() };
    }
    case 'checkpoint':
      checkpoints ??= new BoxCheckpoints(request.places, terms.env);
      return checkpoints.take(request);
    case 'restore':
      checkpoints ??= new BoxCheckpoints(request.places, terms.env);
      return checkpoints.restore(request.folder, request.manifest);
    case 'shell':
      return runShell(request.command, request.cwd, hooks);
    default:
      if (!project) throw new Error('The project is not open.');
      return serveRequest(
        project,
        request,
        { threadId, isReadOnly: false, checks: planned, takesCode: true },
        hooks,
      );
  }
}

/** Gives the problems of the repositories' settings. One of those must not keep the agent from mending them. */
async function open({
  cwd,
  folders,
  home,
  rules,
  secrets,
  changedEarlier,
}: Extract<BoxRequest, { method: 'open' }>): Promise<string[]> {
  const problems: string[] = [];
  // The jail is the limit, so by default the gate has only Ask, Plan and deny rules to enforce.
  const { permissions = 'full', allow = [], hosts, passEnv, dirs } = rules ?? {};
  const [deny, checksIn] = [[...(rules?.deny ?? [])], new Map<string, readonly string[]>()];
  let checkTimeout = rules?.checkTimeout;
  for (const folder of folders) {
    const settings = await readSettings(join(cwd, folder, '.tenon')).catch(
      (error) => void problems.push(`Left out: ${messageOf(error)}`),
    );
    deny.push(...(settings?.deny ?? []));
    checkTimeout = settings?.checkTimeout ?? checkTimeout;
    if (settings?.checks) checksIn.set(folder, settings.checks);
  }
  const kept = [{ path: cwd, source: cwd }];
  const outer = existsSync(THROWAWAY)
    ? new InnerSandbox(localExecutor, THROWAWAY, kept)
    : undefined;
  const policy = { permissions, allow, hosts, passEnv, deny, dirs };
  project = localProject({
    cwd,
    home,
    env: terms.env,
    checks: checksIn.get('') ?? rules?.checks,
    checksIn,
    checkTimeout,
    changedEarlier,
    policy,
    outer,
    secrets: secrets.map((name) => [name, terms.env[name] ?? '']),
  });
  return problems;
}

async function runShell(
  command: string,
  cwd: string,
  { signal, onOutput }: CallHooks,
): Promise<number> {
  const live = new LiveOutput(onOutput);
  const env = commandEnvironment(terms.env);
  const execution = await localExecutor({ command, cwd, env, onOutput: (text) => live.add(text) });
  const stopListening = onAbort(signal, () => void execution.stop());
  const code = await execution.exited;
  await within(execution.ended, LAST_OUTPUT_MS);
  stopListening();
  live.close();
  return code;
}

function begin(id: string, request: BoxRequest): void {
  const stop = new AbortController();
  const report = (it: RelayReport): void => send({ id, report: it });
  stops.set(id, stop);
  perform(request, {
    signal: stop.signal,
    onOutput: (text) => report({ type: 'output', text }),
    onWarning: (text) => report({ type: 'warning', text }),
    approve: (asked) =>
      new Promise((resolve) => {
        const question = ++questions;
        answers.set(question, resolve);
        report({ type: 'question', question, request: asked });
      }),
  })
    .then(
      (value) => report({ type: 'result', value }),
      (error) => report({ type: 'failure', message: messageOf(error) }),
    )
    .finally(() => stops.delete(id));
}

await serveInside();
receive<ToBox>(
  process.stdin,
  (message) => {
    if ('request' in message) return begin(message.id, message.request);
    if ('cancel' in message) return stops.get(message.id)?.abort();
    answers.get(message.question)?.(message.answer);
    answers.delete(message.question);
  },
  { maxLine: MAX_LINE },
);
