// The view of a thread, arranged as the messages of a chat.
import type { RunFinished } from '../core/events.js';
import type { ImagePart } from '../core/messages.js';
import type {
  ApprovalItem,
  CallItem,
  EndingItem,
  NoteItem,
  WordsItem,
} from '../core/view/items.js';

export interface UserMessage {
  role: 'user';
  id: string;
  text: string;
  images: ImagePart[];
  /** It is stored, and no run has taken it yet. */
  isWaiting?: boolean;
}

/** What an agent does after a message. A run that is steered has one of these after each. */
export interface AssistantMessage {
  role: 'assistant';
  id: string;
  runId: string;
  agent: string;
  /** Its words, without its calls. */
  text: string;
  parts: ChatPart[];
  /** How its run ended, with the checks and the cost. Only the last message of a run gets it. */
  ending?: RunFinished;
  /** The ending's checks, if there is something to say of them. */
  checks?: EndingItem['checks'];
}

export type ChatMessage = UserMessage | AssistantMessage;

export type ChatPart = WordsPart | StepPart | ApprovalPart | NotePart;

export type WordsPart = WordsItem;

/** A tool call, a check, a setup command or a sub-agent. Only a sub-agent has `parts`. */
export interface StepPart extends Omit<CallItem, 'type'> {
  type: 'step';
  parts: ChatPart[];
}

/** Its `id` is what `approve` takes. */
export type ApprovalPart = ApprovalItem;

export type NotePart = NoteItem;
