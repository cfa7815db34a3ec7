// Comments on lines of the diff. They are sent with the next message.
import { type Change, useStored } from '../stored.js';

export interface Comment {
  id: string;
  /** The file's path as the agent sees it. */
  path: string;
  line: number;
  /** The comment is on a removed line, so `line` is its number in the base version. */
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
