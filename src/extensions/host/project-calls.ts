import { callProject } from '../../coder/call-project.js';
import { mayUse } from '../../coder/tool-limits.js';
import { TenonError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { textOf } from '../../core/messages.js';
import { lastId } from '../../core/paths.js';
import { shellWord } from '../../core/shell-word.js';
import { displayOfCall, type ToolDisplay } from '../../core/tool-display.js';
import type { HostContext } from './context.js';
import type { CommandResult, HostFs, HostTerminal } from './host.js';

const INTERRUPTED: CommandResult = {
  exitCode: null,
  output: 'It was interrupted, and may have done part of its work.',
  isCut: false,
};

const ON_PATH = { subject: ['path'], locations: ['path'] };

/** How people see the calls that code makes through `host`. */
const DISPLAYS = {
  read_file: { kind: 'read', title: 'Read', ...ON_PATH },
  file_exists: { kind: 'read', title: 'Find', ...ON_PATH },
  write_file: { kind: 'edit', title: 'Write', ...ON_PATH },
  edit_file: { kind: 'edit', title: 'Edit', ...ON_PATH },
  create_directory: { kind: 'other', title: 'Create', ...ON_PATH },
  list_directory: { kind: 'search', title: 'List', subject: ['path'] },
  run_command: { kind: 'execute', title: 'Run', subject: ['command'] },
  git_diff: { kind: 'other', title: 'Diff' },
} satisfies Record<string, ToolDisplay>;

type ToolName = keyof typeof DISPLAYS;

export function hostFs(context: HostContext): HostFs {
  const change = async (name: ToolName, input: JsonObject) =>
    void (await callTool(context, name, input));
  return {
    read: (path) => callTool<string>(context, 'read_file', { path }),
    write: (path, content) => change('write_file', { path, content }),
    edit: (path, old_text, new_text) => change('edit_file', { path, old_text, new_text }),
    exists: (path) => callTool<boolean>(context, 'file_exists', { path }),
    list: (path = '.', { recursive = false } = {}) =>
      callTool<string[]>(context, 'list_directory', { path, recursive }),
    createDirectory: (path) => change('create_directory', { path }),
  };
}

export function hostTerminal(context: HostContext): HostTerminal {
  return {
    run(given, { cwd, timeoutSeconds: timeout_s, unsandboxed } = {}) {
      const command = typeof given === 'string' ? given : commandLine(given);
      return callTool(context, 'run_command', { command, cwd, timeout_s, unsandboxed });
    },
  };
}

/**
 * Gives the `data` of a project's tool. It has the events of a model's call, and the same limits.
 * If `check` throws, the call has failed, so that a resumed run tries it again.
 */
export function callTool<Data>(
  context: HostContext,
  name: ToolName,
  input: JsonObject,
  check?: (data: Data) => void,
): Promise<Data> {
  const checked = (data: unknown): Data => {
    check?.(data as Data);
    return data as Data;
  };
  return context.call(name, input, async (run) => {
    if (!mayUse(run, { name: name === 'file_exists' ? 'read_file' : name })) {
      throw new TenonError('usage', `${name} is not among this agent's tools.`);
    }
    // A side effect must not repeat. Writing the same content again has none.
    if (run.isMidCall && name === 'run_command') return checked(INTERRUPTED);
    if (run.isMidCall && name === 'edit_file')
      throw new Error(`The edit was interrupted. Look at ${input.path}.`);
    const { project } = context;
    const callId = lastId(run.path);
    const display = displayOfCall(name, input, DISPLAYS[name]);
    await run.record({ type: 'tool.started', callId, name, input, display });
    const call = { id: callId, name, input, isFromCode: true, agent: context.own.path };
    const {
      data,
      memo: _memo,
      ...result
    } = await callProject(project, run, call, {
      signal: run.signal,
      approve: (request) => run.approve(callId, request),
      onOutput: (text) => run.emit({ type: 'output.delta', callId, text }),
    });
    run.signal.throwIfAborted();
    await run.record({ type: 'tool.finished', callId, name, result });
    if (result.isError && data === undefined) throw new Error(textOf(result.content));
    return checked(data);
  });
}

export function commandLine(words: readonly string[]): string {
  return words.map(shellWord).join(' ');
}
