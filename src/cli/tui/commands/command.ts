import type { Chat } from '../chat.js';

/** What `/NAME` does. */
export interface Command {
  name: string;
  about: string;
  /** It would disturb a run that is under way. */
  needsIdle?: boolean;
  run(chat: Chat, argument: string): Promise<void> | void;
}
