import type { ApprovalAnswer, ApprovalRequest } from './approval.js';
import type { CheckResult, ChecksReport } from './checks.js';
import type { ErrorCode } from './errors.js';
import type { Json, JsonObject } from './json.js';
import type { AssistantPart, ContentPart, Message } from './messages.js';
import type { ModelEvent, ModelReply, ToolSpec } from './model.js';
import type { InboxItem } from './store.js';
import type { StoredValue } from './stored-value.js';
import type { CallDisplay } from './tool-display.js';
import type { ToolResult } from './tool-result.js';
import type { Usage } from './usage.js';

export type Todo = { text: string; status: 'pending' | 'in_progress' | 'completed' };

export type RunStarted = {
  type: 'run.started';
  agent: string;
  /** The inbox item that it was started for. */
  messageId?: string;
  /** What its sender chose for it, such as the model, so that a resume can choose the same. */
  settings?: JsonObject;
  /** What a root without a conversation was given, so that it can be resumed. */
  input?: StoredValue;
  /** It goes on with the work of the run before, which was stopped or failed. */
  isResume?: boolean;
  /** It only tends the thread, as a compaction does, and leaves an unfinished task as it was. */
  isAside?: boolean;
};

/** Begins a step or a child, at its own path. It comes again when one that failed is retried. */
export type StepStarted = {
  type: 'step.started';
  name: string;
  /** It has been begun before, and failed or was stopped. */
  isResume?: boolean;
  isBackground?: boolean;
  /** Only for a background child, whose caller will not be there to give it again. */
  input?: StoredValue;
  /** For a step whose id was made up: a digest of what it was asked, by which a resume finds it. */
  key?: string;
  /** It only wraps one call that its parent's code made, so its events are its parent's doing. */
  isCall?: boolean;
  /** Steps that give the same name here have one conversation, which each goes on with in turn. */
  conversation?: string;
};

/** It has either an output or an error. */
export type StepFinished = {
  type: 'step.finished';
  output?: StoredValue;
  error?: { code: ErrorCode; message: string };
};

/** The last event of every run. */
export type RunFinished = {
  type: 'run.finished';
  status: 'completed' | 'stopped' | 'limit' | 'error';
  /** The answer. When the run did not complete, the last thing the model said. */
  text: string;
  /** The answer as data, when it is not text. */
  output?: Json;
  usage: Usage;
  checks: ChecksReport;
  /** Why the run did not complete. */
  error?: { code: ErrorCode; message: string };
};

/** Begins a stretch of requests that each extend the one before. */
export type ContextStarted = {
  type: 'context.started';
  model: string;
  system: string;
  tools: ToolSpec[];
  /** What a compaction left. When absent, the messages so far carry on. */
  messages?: Message[];
};

export type PinOptions = {
  /** The model already knows it, so it is not told until a compaction. */
  quiet?: boolean;
  /** What a compaction repeats instead, when the pins would crowd the window. */
  brief?: string;
};

export type ReplyFinished = {
  type: 'reply.finished';
  content: AssistantPart[];
  /** `aborted`: the run was stopped, and `content` is the text that had arrived. */
  finish: ModelReply['finish'] | 'aborted';
  usage: Usage;
  model: string;
};

/** A call, as it is about to run. */
export type ToolStarted = {
  type: 'tool.started';
  callId: string;
  name: string;
  input: JsonObject;
  /** The arguments that the model gave, if the call runs with others. */
  requestedInput?: JsonObject;
  /** Absent in a thread that Tenon 0.1 stored. */
  display?: CallDisplay;
  /** A stop gives such a call no result, since a resume goes on with it. */
  isStep?: boolean;
};

/** What goes into a thread's log. This is a stored format: change it only with a migration. */
export type StoredBody =
  | RunStarted
  | ContextStarted
  | StepStarted
  | StepFinished
  /** `messageId` is that of the inbox item, for a message that came that way. */
  | { type: 'message.received'; content: ContentPart[]; messageId?: string }
  /** Code has taken this from the inbox. Those that it took together share a `take`. */
  | { type: 'event.received'; item: InboxItem; take: number }
  /** News for the model. */
  | { type: 'notice.added'; text: string }
  /** A standing fact, which every later context repeats. */
  | ({ type: 'notice.pinned'; key: string; text: string } & PinOptions)
  | { type: 'notice.unpinned'; key: string; text: string }
  | ReplyFinished
  | ToolStarted
  | { type: 'tool.finished'; callId: string; name: string; result: ToolResult }
  | { type: 'approval.requested'; callId: string; approvalId: string; request: ApprovalRequest }
  | { type: 'approval.answered'; callId: string; approvalId: string; answer: ApprovalAnswer }
  | { type: 'check.started'; callId: string; command: string; folder: string }
  | ({ type: 'check.finished'; callId: string; output: string } & CheckResult)
  /** It holds until the next call, and goes into `run.finished`. */
  | { type: 'checks.concluded'; checks: ChecksReport }
  | { type: 'todos.updated'; todos: Todo[] }
  /** A request outside the conversation, such as one for a summary. */
  | { type: 'usage.added'; usage: Usage; model: string }
  | { type: 'warning.raised'; text: string }
  /** A message for the user. A transient one is shown only until the next thing happens. */
  | { type: 'status.reported'; text: string; isTransient?: boolean }
  | { type: 'setup.started'; callId: string; command: string }
  /** Without an `exitCode`, it was stopped or took too long. */
  | {
      type: 'setup.finished';
      callId: string;
      command: string;
      exitCode: number | null;
      output: string;
    }
  /** A hosted thread's work is committed. The lines are those of the whole branch. */
  | {
      type: 'changes.saved';
      repo: string;
      branch: string;
      commit: string;
      added: number;
      removed: number;
    }
  /** The remote was seen to have that commit. */
  | { type: 'branch.pushed'; repo: string; branch: string; commit: string }
  | { type: 'pull-request.opened'; repo: string; url: string; isNew: boolean }
  /** The run has let go of the thread, and goes on when what it waits for is back. */
  | { type: 'run.paused'; reason: string }
  | { type: 'run.resumed' }
  | RunFinished;

/** Progress that is streamed and never stored. */
export type LiveBody =
  | Exclude<ModelEvent, { type: 'warning' }>
  | { type: 'output.delta'; callId: string; text: string }
  /** For a watcher who came late: the whole of this path's reply so far, and the end of each call's output. */
  | { type: 'progress.restated'; text: string; reasoning: string; outputs: Record<string, string> }
  | { type: 'compaction.started' };

export type Envelope = { threadId: string; runId: string; path: string };

/** `seq` counts from 1 in each thread. `time` is in ISO 8601. */
export type StoredEvent = StoredBody & Envelope & { seq: number; time: string };

/** A `run.finished` comes without `seq` only when the store could not take it. */
type LiveEvent = (LiveBody | RunFinished) & Envelope & { seq?: undefined };

export type TenonEvent = StoredEvent | LiveEvent;

/** What the user said in this event, to an agent or to code that reads its own inbox. */
export function messageIn(event: TenonEvent): { id?: string; content: ContentPart[] } | undefined {
  if (event.type === 'message.received') return { id: event.messageId, content: event.content };
  return event.type === 'event.received' && event.item.kind === 'message' ? event.item : undefined;
}
