import type { Chat } from '../chat.js';

/** A built-in command that is entered as `/NAME`. */
export interface Command {
  name: string;
  about: string;
  /** Refuse the command during a run, which it would disturb. */
  needsIdle?: boolean;
  /** The command only displays something, so later input does not wait for it to finish. */
  onlyShows?: boolean;
  run(chat: Chat, argument: string): Promise<void> | void;
}
