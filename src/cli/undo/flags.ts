// The flags of undo and redo, shared by the subcommands and the slash commands.
import { type Command, InvalidArgumentError, Option } from 'commander';
import { CONFLICT_CHOICES, type ConflictChoice, type UndoRequest } from '../../core/undo.js';

export type Direction = UndoRequest['direction'];

export interface UndoFlags {
  dryRun?: boolean;
  include?: string[];
  conflicts?: ConflictChoice;
  force?: boolean;
}

export function addUndoFlags(command: Command, direction: Direction): Command {
  command.option('--dry-run', 'only say what would happen');
  if (direction === 'undo')
    command.option('--include <path>', 'also take back this uncertain change (repeatable)', paths);
  const conflicts = new Option('--conflicts <choice>', 'what to do where later edits overlap');
  const force = {
    undo: 'take back every uncertain change, and overwrite conflicts',
    redo: 'overwrite conflicts',
  };
  return command.addOption(conflicts.choices(CONFLICT_CHOICES)).option('--force', force[direction]);
}

export function toRequest(direction: Direction, flags: UndoFlags, threadId?: string): UndoRequest {
  const { dryRun: preview, include, conflicts, force } = flags;
  return { direction, threadId, preview, include, conflicts, force };
}

function paths(text: string, earlier: readonly string[] = []): string[] {
  if (text) return [...earlier, text];
  throw new InvalidArgumentError('Give a path as undo printed it, such as src/a.js.');
}
