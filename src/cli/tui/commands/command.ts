import type { Chat } from '../chat.js';

/** What `/NAME` does. */
export interface Command {
  name: string;
  about: string;
  /** It would disturb a run that is under way. */
  needsIdle?: boolean;
  /** Whatever is entered next need not wait for it. */
  onlyShows?: boolean;
  run(chat: Chat, argument: string): Promise<void> | void;
}
