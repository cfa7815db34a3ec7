// Comments on lines of the diff, which go with the next message.
import { type Change, useStored } from '../stored.js';

export interface Comment {
  id: string;
  /** As the agent would name the file. */
  path: string;
  line: number;
  /** The line was removed, and has its number from the base. */
  isOld: boolean;
  code: string;
  text: string;
}

const NONE: Comment[] = [];

export function useComments(threadId: string): [Comment[], Change<Comment[]>] {
  return useStored(`comments ${threadId}`, NONE);
}

export function withComments(message: string, comments: readonly Comment[]): string {
  const each = comments.map(
    ({ path, line, isOld, code, text }) =>
      `${path}:${line}${isOld ? ' (removed)' : ''}\n> ${code.trim().slice(0, 300)}\n${text}`,
  );
  return [message, each.length > 0 && 'Comments on the diff:', ...each]
    .filter(Boolean)
    .join('\n\n');
}
