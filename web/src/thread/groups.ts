// How a response's parts are arranged on the page.

import { subjectOf } from '../../../src/core/call-subject.js';
import { counted } from '../../../src/core/wording.js';
import type { ChatPart, NotePart, StepPart, WordsPart } from '../../../src/react/index.js';

export type Block = WordsPart | NotePart | { type: 'activity'; id: string; parts: ChatPart[] };

export type Kind = 'read' | 'edit' | 'command' | 'search' | 'check' | 'setup' | 'agent' | 'other';

const KINDS = new Map<string, Kind>([
  ['read_file', 'read'],
  ['write_file', 'edit'],
  ['edit_file', 'edit'],
  ['run_command', 'command'],
  ['execute_code', 'command'],
  ['search', 'search'],
  ['list_directory', 'search'],
]);

/** Whatever comes between two texts is one block. The dock has the todos. */
export function blocksOf(parts: readonly ChatPart[]): Block[] {
  const blocks: Block[] = [];
  for (const part of parts.filter(isShown)) {
    const last = blocks.at(-1);
    if (part.type === 'text' || part.type === 'note') blocks.push(part);
    else if (last?.type === 'activity') last.parts.push(part);
    else blocks.push({ type: 'activity', id: `activity ${blocks.length}`, parts: [part] });
  }
  return blocks;
}

function isShown(part: ChatPart): boolean {
  if (part.type === 'step') return part.name !== 'update_todos' || part.status === 'failed';
  if (part.type === 'approval') return part.answer !== undefined;
  return part.type !== 'note' || !part.text.endsWith('…');
}

export function kindOf({ kind, name }: StepPart): Kind {
  return kind === 'tool' ? (KINDS.get(name) ?? 'other') : kind;
}

export function subjectOfStep({ input, name }: StepPart): string {
  return subjectOf(input) || (name === 'list_directory' ? '.' : '');
}

/** In the order in which each kind first comes. */
export function groupsOf(
  parts: readonly ChatPart[],
): { kind: Kind; title: string; steps: StepPart[] }[] {
  const groups = new Map<Kind, StepPart[]>();
  for (const part of parts) {
    if (part.type !== 'step') continue;
    const steps = groups.get(kindOf(part)) ?? [];
    groups.set(kindOf(part), steps);
    steps.push(part);
  }
  return Array.from(groups, ([kind, steps]) => ({ kind, steps, title: titleOf(kind, steps) }));
}

function titleOf(kind: Kind, steps: readonly StepPart[]): string {
  const files = new Set(steps.filter(({ status }) => status !== 'failed').map(subjectOfStep)).size;
  const failed = steps.filter(({ status }) => status === 'failed');
  const ran = `${steps.some(hasRun) ? 'Ran ' : ''}${counted(steps.length, kind)}`;
  switch (kind) {
    case 'read':
      return files > 0 ? `Read ${counted(files, 'file')}` : counted(steps.length, 'failed read');
    case 'edit':
      return files > 0 ? `Edited ${counted(files, 'file')}` : counted(steps.length, 'failed edit');
    case 'command':
      return ran;
    case 'check':
      return failed.length > 0 ? `${ran}, ${failed.length} not passed` : ran;
    case 'search':
      return counted(steps.length, 'search', 'searches');
    case 'setup':
      return 'Setup';
    case 'agent':
      return counted(steps.length, 'sub-agent');
    case 'other':
      return counted(steps.length, 'other step');
  }
}

/** A command that was refused, or cut short by a crash, has no such summary. */
function hasRun({ summary = '' }: StepPart): boolean {
  return /^(exit|job|stopped job|timed|interrupted|passed|failed)/.test(summary);
}
