// A conversation as an interface shows it.
import type { ApprovalAnswer, ApprovalRequest } from '../core/approval.js';
import type { RunFinished } from '../core/events.js';
import type { JsonObject } from '../core/json.js';
import type { ImagePart } from '../core/messages.js';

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
  /** Its words, without its steps. */
  text: string;
  parts: ChatPart[];
  /** How its run ended, with the checks and the cost. Only the last message of a run gets it. */
  ending?: RunFinished;
}

export type ChatMessage = UserMessage | AssistantMessage;

export type ChatPart = WordsPart | StepPart | ApprovalPart | NotePart;

export interface WordsPart {
  type: 'text' | 'reasoning';
  id: string;
  text: string;
  /** It is still being written. */
  isLive?: boolean;
}

export interface StepPart {
  type: 'step';
  id: string;
  /** An `agent` is a sub-agent or a step of a workflow, and has `parts`. */
  kind: 'tool' | 'check' | 'setup' | 'agent';
  name: string;
  input: JsonObject;
  status: 'running' | 'done' | 'failed' | 'stopped';
  /** What it has printed so far, and then its result. */
  output: string;
  /** A few words, such as `exit 1`. */
  summary?: string;
  /** Of a file that it changed, in the unified format. */
  diff?: string;
  parts: ChatPart[];
}

export interface ApprovalPart {
  type: 'approval';
  /** What `approve` takes. */
  id: string;
  request: ApprovalRequest;
  answer?: ApprovalAnswer;
}

export interface NotePart {
  type: 'note';
  id: string;
  kind: 'status' | 'warning' | 'branch' | 'pull-request';
  text: string;
  url?: string;
}
