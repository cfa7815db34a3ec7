// Tenon 0.1 stored calls without a `display`, and results that said only in prose how they ended.
// This file fills in the types from what that version wrote. Its tables are frozen: a new tool
// describes itself, and needs no entry here.
import type { CheckResult } from '../checks.js';
import type { JsonObject } from '../json.js';
import { textOf } from '../messages.js';
import { delegatedId } from '../paths.js';
import {
  type CallDisplay,
  type CallOutcome,
  displayOfCall,
  type ToolDisplay,
} from '../tool-display.js';
import type { ToolResult } from '../tool-result.js';

const ON_PATH = { subject: ['path'], locations: ['path'] };

const TOOLS = new Map<string, ToolDisplay>([
  ['read_file', { kind: 'read', title: 'Read', ...ON_PATH }],
  ['file_exists', { kind: 'read', title: 'Find', ...ON_PATH }],
  ['write_file', { kind: 'edit', title: 'Write', ...ON_PATH }],
  ['edit_file', { kind: 'edit', title: 'Edit', ...ON_PATH }],
  ['create_directory', { kind: 'other', title: 'Create', ...ON_PATH }],
  ['list_directory', { kind: 'search', title: 'List', subject: ['glob', 'path'] }],
  ['search', { kind: 'search', title: 'Search', subject: ['pattern'] }],
  ['run_command', { kind: 'execute', title: 'Run', subject: ['command'] }],
  ['execute_code', { kind: 'execute', title: 'Execute', subject: ['language'] }],
  ['diff_files', { kind: 'other', title: 'Compare', subject: ['a'] }],
  ['git_diff', { kind: 'other', title: 'Diff' }],
  ['use_skill', { kind: 'other', title: 'Skill', subject: ['name'] }],
  ['delegate', { kind: 'other', title: 'Delegate', subject: ['task'] }],
  ['set_work_context', { kind: 'think', title: 'Goal', subject: ['goal'] }],
  ['update_todos', { kind: 'think', title: 'Todos', isQuiet: true }],
]);

const OUTCOMES: [RegExp, CallOutcome][] = [
  [/^Denied: |^This call did not run: (the user denied|it needs approval|this mode)/, 'denied'],
  [/^This call did not run: /, 'not-run'],
  [/^This call was interrupted|Interrupted before it finished\.$/, 'interrupted'],
];

/** The first line of what `run_command` added to a program's output. */
const START_OF_NOTE = /^(Exit code \d+|Stopped at its limit of \d+ s)\./;

export function displayOfOlderCall(name: string, input: JsonObject, callId: string): CallDisplay {
  const display = displayOfCall(name, input, TOOLS.get(name));
  return name === 'delegate' ? { ...display, stepId: delegatedId(callId) } : display;
}

export function withTypedDisplay(result: ToolResult): ToolResult {
  const text = textOf(result.content.slice(0, 1));
  const outcome = result.isError ? OUTCOMES.find(([words]) => words.test(text))?.[1] : undefined;
  const noteLines = result.display?.exitCode === undefined ? 0 : countNoteLines(text);
  return { ...result, display: { outcome, noteLines, ...result.display } };
}

/** The output of a check ended with the same note. */
export function withoutNote<Check extends CheckResult>(check: Check): Check {
  const { output, hasFailuresFirst } = check;
  if (!output || hasFailuresFirst !== undefined) return check;
  const lines = output.split('\n');
  return { ...check, output: lines.slice(0, lines.length - countNoteLines(output)).join('\n') };
}

/** The server's own messages about a hosted workspace. */
export function isOlderTransientStatus(text: string): boolean {
  return /^(Preparing the workspace|Starting \S+)…$/.test(text);
}

function countNoteLines(text: string): number {
  const lines = text.split('\n');
  const start = lines.findLastIndex((line) => START_OF_NOTE.test(line));
  return start < 0 ? 0 : lines.length - start;
}
