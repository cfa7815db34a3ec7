import type { ApprovalAnswer, ApprovalRequest } from '../../core/approval.js';
import { codeOf, messageOf, TenonError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import type { Masker } from '../../core/masker.js';
import type { CallHooks, Project, ProjectResult, ProjectToolSpec } from '../../core/project.js';
import { errorResult } from '../../core/tool-result.js';
import type { ProjectSecrets } from './project-secrets.js';

/** Output is gathered for this long, so that a busy command causes few refreshes. */
const OUTPUT_MS = 50;

/** The methods whose results stay on the user's machine. The result of every other method is masked. */
const UNMASKED = [
  ...['undo', 'diff', 'files', 'instructionFiles', 'overview', 'sandboxState', 'serverStates'],
  ...['addFolder', 'setPermissions', 'mask', 'technologies'],
];

/** Masks the project's secrets in its results, output, questions and errors, and refuses a call that holds a mask. */
export function withMaskedSecrets<P extends Project>(project: P, secrets: ProjectSecrets): P {
  /** The commands of checks by their masked text, since they come back as calls. */
  const checkCommands = new Map<unknown, string>();

  /** Refreshes after the work, which may have written a new secret, and masks its outcome. */
  async function masked<T>(work: () => Promise<T>): Promise<T> {
    try {
      const value = await work().finally(() => secrets.refresh());
      return secrets.masker.value(value);
    } catch (error) {
      throw maskedError(error, secrets.masker);
    }
  }

  /** Like `masked`, for work that reports through hooks. Secrets in `input` stay visible in questions. */
  function withMaskedHooks<T>(
    hooks: CallHooks,
    work: (hooks: CallHooks) => Promise<T>,
    input: JsonObject = {},
  ): Promise<T> {
    const { onWarning } = hooks;
    const output = maskedOutput((text) => hooks.onOutput(text), secrets);
    return masked(() =>
      work({
        ...hooks,
        onOutput: output.push,
        ...(onWarning && { onWarning: (text) => onWarning(secrets.masker.text(text)) }),
        approve: (request) => askMasked(request, hooks, secrets.maskerExcept(input)),
      }),
    ).finally(output.end);
  }

  const overrides: Pick<Project, 'describe' | 'checks' | 'call'> = {
    async describe(...args) {
      // Tenon's own tools hold no secret, and a password that is a word must not break their schemas.
      let own: ProjectToolSpec[] = [];
      const shown = await masked(async () => {
        const { tools, ...rest } = await project.describe(...args);
        own = tools.filter((tool) => !tool.server);
        return { ...rest, tools: tools.filter((tool) => tool.server) };
      });
      return { ...shown, tools: [...own, ...shown.tools] };
    },
    async checks(...args) {
      let commands: string[] = [];
      const plan = await masked(async () => {
        const real = await project.checks(...args);
        commands = real.checks.map(({ command }) => command);
        return real;
      });
      for (const command of commands) checkCommands.set(secrets.masker.text(command), command);
      return plan;
    },
    async call(given, hooks) {
      await secrets.refresh();
      const command = given.isCheck ? checkCommands.get(given.input.command) : undefined;
      const call = command ? { ...given, input: { ...given.input, command } } : given;
      const refusal = refuseMask(call.input, secrets.masker);
      if (refusal) return refusal;
      return withMaskedHooks(hooks, (own) => project.call(call, own), call.input);
    },
  };

  function callMasked(method: (...args: unknown[]) => unknown, args: unknown[]): unknown {
    const last = args.at(-1);
    if (isCallHooks(last)) {
      const work = async (own: CallHooks) => method(...args.slice(0, -1), own);
      return secrets.refresh().then(() => withMaskedHooks(last, work));
    }
    const result = method(...args);
    if (!(result instanceof Promise)) return secrets.masker.value(result);
    // Most results hold no text, such as that of `notices` before nearly every reply, and need no refresh.
    return result.then(
      (value) => (hasNoText(value) ? value : masked(async () => value)),
      (error) => masked(() => Promise.reject(error)),
    );
  }

  const maskedByDefault = Object.entries(project).flatMap(([name, method]) =>
    typeof method === 'function' && !UNMASKED.includes(name)
      ? [[name, (...args: unknown[]) => callMasked(method.bind(project), args)]]
      : [],
  );
  return { ...project, ...Object.fromEntries(maskedByDefault), ...overrides };
}

function isCallHooks(value: unknown): value is CallHooks {
  return typeof Object(value).approve === 'function';
}

function hasNoText(value: unknown): boolean {
  return Array.isArray(value) ? value.length === 0 : !value || value === true;
}

/** A command may write a secret and then print it, so each batch of output waits for a refresh. */
function maskedOutput(write: (text: string) => void, secrets: ProjectSecrets) {
  const stream = secrets.masker.stream(write, () => secrets.masker);
  let waiting = '';
  let timer: NodeJS.Timeout | undefined;
  const release = (length: number): void => {
    const batch = waiting.slice(0, length);
    waiting = waiting.slice(length);
    stream.push(batch);
  };
  const schedule = (): void => {
    const own = setTimeout(async () => {
      const { length } = waiting;
      await secrets.refresh();
      if (timer !== own) return;
      timer = undefined;
      try {
        release(length);
      } catch {
        // A listener that throws in a timer would end the process.
      }
      if (waiting !== '') schedule();
    }, OUTPUT_MS);
    timer = own;
  };
  return {
    push(text: string): void {
      waiting += text;
      if (!timer) schedule();
    },
    /** Call it after a refresh. */
    end(): void {
      clearTimeout(timer);
      timer = undefined;
      release(waiting.length);
      stream.end();
    },
  };
}

/** Rules that hold a secret are not offered: they would be shown, and saved in the settings. */
async function askMasked(
  request: ApprovalRequest,
  hooks: CallHooks,
  masker: Masker,
): Promise<ApprovalAnswer> {
  const shown = masker.value(request);
  if (JSON.stringify(shown.always) === JSON.stringify(request.always)) return hooks.approve(shown);
  const { always: _always, allowedBy: _allowedBy, ...once } = shown;
  const answer = await hooks.approve(once);
  return answer.decision === 'always' ? { decision: 'allow' } : answer;
}

/** The original is kept unless it holds a secret, so that callers still recognise an abort. */
function maskedError(error: unknown, masker: Masker): unknown {
  const message = messageOf(error);
  const shown = masker.text(message);
  return shown === message ? error : new TenonError(codeOf(error), shown);
}

/** No file holds a mask, so a call with one would either find nothing or overwrite a real value. */
function refuseMask(input: JsonObject, masker: Masker): ProjectResult | undefined {
  if (masker.isEmpty) return undefined;
  for (const [argument, value] of Object.entries(input)) {
    // Without backslashes, to find a mask that was escaped for a regular expression or a shell.
    const text = JSON.stringify(value ?? null).replaceAll('\\', '');
    if (!text.includes('[secret ')) continue;
    const name = [...masker.names].find((it) => text.includes(`[secret ${it}]`));
    if (name === undefined) continue;
    const advice =
      `Nothing was done, because ${argument} holds [secret ${name}]. That is a mask: the file ` +
      'holds the real value, which you are not shown. A mask matches nothing, and writing it ' +
      'would destroy the value. To change such a file, edit the text or lines around the ' +
      'mask, or append to it. To find the value, search for its name. To use the value, have the ' +
      'command or the program load it from its file.';
    return { ...errorResult(advice), display: { summary: 'refused: holds a masked secret' } };
  }
  return undefined;
}
