// How one call looks: as a line in the conversation, and in full.
import { subjectOf } from '../../../core/call-subject.js';
import type { JsonObject } from '../../../core/json.js';
import { textOf } from '../../../core/messages.js';
import type { ToolResult } from '../../../core/tool-result.js';
import { FOR_THE_MODEL } from '../../output/checks.js';
import { describeResult } from '../../output/describe.js';
import { renderDiff } from '../draw/diff.js';
import { paint } from '../draw/style.js';
import { clean, fit, fitBefore, oneLine, quoted, sliced } from '../draw/text.js';

/** `speaker` is the label of the sub-agent that makes it, if one does. */
export type Call = { speaker: string; name: string; input: JsonObject };

const VERBS = new Map(
  Object.entries({
    read_file: 'Read',
    write_file: 'Write',
    edit_file: 'Edit',
    list_directory: 'List',
    create_directory: 'Create',
    search: 'Search',
    run_command: 'Run',
    execute_code: 'Execute',
    diff_files: 'Compare',
    git_diff: 'Diff',
    delegate: 'Delegate',
    use_skill: 'Skill',
    set_work_context: 'Goal',
    check: 'Check',
  }),
);

const FAILURE_LINES = 4;

export function callTitle({ speaker, name, input }: Call): string {
  const verb = paint.bold(VERBS.get(name) ?? oneLine(name));
  return `${paint.dim(clean(speaker))}${verb} ${oneLine(subjectOf(input).trim().slice(0, 1_000).replaceAll('\n', ' ⏎ '))}`.trimEnd();
}

/** One line, and for a command that failed, its last words. */
export function stepRows(call: Call, result: ToolResult, width: number): string[] {
  const mark = result.isError ? paint.red('✗') : paint.green('✓');
  const summary = oneLine(describeResult(result));
  const outcome = summary && (result.isError ? paint.red : paint.dim)(`  ${summary}`);
  const line = fit(fitBefore(`${mark} ${callTitle(call)}`, outcome, width), width);
  const hasRun = result.isError && result.display?.exitCode !== undefined;
  if (!hasRun) return [line];
  const lines = textOf(result.content).split('\n');
  const end = lines.findLastIndex((it) => FOR_THE_MODEL.test(it));
  return [line, ...lastRows(lines.slice(0, Math.max(0, end)), FAILURE_LINES, width)];
}

export function lastRows(lines: readonly string[], count: number, width: number): string[] {
  const last = lines.filter((line) => line.trim()).slice(-count);
  return last.map((line) => paint.dim(fit(`  │ ${clean(line.slice(0, 1_000))}`, width)));
}

export function diffOf({ display }: ToolResult): string {
  return typeof display?.diff === 'string' ? display.diff : '';
}

/** All that went in, and all that came out. */
export function detailRows({ input }: Call, result: ToolResult, width: number): string[] {
  const diff = diffOf(result);
  const given = Object.entries(diff ? {} : input).flatMap(([key, value]) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value, null, 2);
    return [paint.dim(`  ${oneLine(key)}`), ...quoted(clean(text).split('\n'), width)];
  });
  const output = clean(textOf(result.content)).split('\n');
  return [
    ...(diff ? renderDiff(diff, width) : given),
    '',
    ...output.flatMap((line) => sliced(line, width)),
  ];
}
