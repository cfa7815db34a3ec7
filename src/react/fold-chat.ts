import { produce } from 'immer';
import type { RunFinished, TenonEvent, Todo } from '../core/events.js';
import { messageIn } from '../core/events.js';
import { type ContentPart, textOf } from '../core/messages.js';
import { isWithin, ROOT_PATH } from '../core/paths.js';
import { isSaid } from '../core/wording.js';
import type { ApprovalPart, AssistantMessage, ChatMessage, UserMessage } from './chat-message.js';
import { foldParts } from './fold-parts.js';

/** The fold of a thread for an interface. What an event leaves alone keeps its identity. */
export interface ChatLog {
  lastSeq: number;
  messages: ChatMessage[];
  waiting: UserMessage[];
  approvals: (ApprovalPart & { path: string })[];
  todos: Todo[];
  /** The run under way. `doing` says what holds it up, if it is not simply working. */
  run?: { id: string; doing?: string };
}

export const EMPTY_LOG: ChatLog = {
  lastSeq: 0,
  messages: [],
  waiting: [],
  approvals: [],
  todos: [],
};

export function foldChat(log: ChatLog, events: readonly TenonEvent[]): ChatLog {
  return produce(log, (draft) => {
    const touched = new Set<AssistantMessage>();
    for (const event of events) {
      if (event.seq !== undefined && event.seq <= draft.lastSeq) continue;
      draft.lastSeq = event.seq ?? draft.lastSeq;
      // The draft's own type is too deep for the compiler.
      for (const message of apply(draft as ChatLog, event)) touched.add(message);
    }
    for (const message of touched) message.text = textsOf(message).join('\n\n');
  });
}

/** Takes the messages that the inbox holds. One that a run was started for has its place already. */
export function withWaiting(
  log: ChatLog,
  inbox: readonly { id: string; content: ContentPart[] }[],
): ChatLog {
  const all = new Map(inbox.map(({ id, content }) => [id, userMessage(id, content)]));
  const messages = log.messages.map((it) => (isBlank(it) && all.get(it.id)) || it);
  const waiting = [...all.values()].filter(({ id }) => !messages.some((it) => it.id === id));
  return { ...log, messages, waiting: waiting.map((it) => ({ ...it, isWaiting: true })) };
}

/** Its run has started, and its words are not known yet. */
export function isBlank(message: ChatMessage): boolean {
  return message.role === 'user' && !message.text && message.images.length === 0;
}

/** Gives the messages whose words may have changed. */
function apply(log: ChatLog, event: TenonEvent): AssistantMessage[] {
  const { runId, path } = event;
  if (event.type === 'run.started') {
    log.run = { id: runId };
    if (event.messageId) place(log, event.messageId);
    respond(log, runId, event.agent, event.seq);
  }
  if (log.run?.id !== runId) return [];
  const received = messageIn(event);
  // Without an id, one below the root is a step's input, and not the user's.
  if (received && (path === ROOT_PATH || received.id))
    receive(log, received.id ?? `message ${event.seq}`, received.content, event.seq ?? 0);

  const first =
    log.messages.findLastIndex((it) => it.role === 'assistant' && it.runId !== runId) + 1;
  const run = log.messages.slice(first).filter((it) => it.role === 'assistant');
  foldParts(run, event);
  foldApprovals(log, event);
  log.run.doing = doingAfter(event);
  if (event.type === 'todos.updated' && path === ROOT_PATH) log.todos = event.todos;
  const last = run.at(-1);
  if (event.type === 'run.finished' && last) {
    log.run = undefined;
    last.ending = event;
    const answer = unsaidAnswer(event, textsOf(last).join(''));
    if (answer) last.parts.push({ type: 'text', id: 'answer', text: answer });
  }
  return /^(text|reply|model|progress|run)\./.test(event.type) ? run : [];
}

function foldApprovals(log: ChatLog, event: TenonEvent): void {
  const { path } = event;
  switch (event.type) {
    case 'approval.requested':
      log.approvals.push({ type: 'approval', id: event.approvalId, request: event.request, path });
      break;
    case 'approval.answered':
      log.approvals = log.approvals.filter(({ id }) => id !== event.approvalId);
      break;
    case 'step.finished':
      log.approvals = log.approvals.filter((it) => !isWithin(it.path, path));
      break;
    // A run that goes on asks again.
    case 'run.resumed':
    case 'run.finished':
      log.approvals = [];
  }
}

/** The answer of a team, or of an agent in code, is no reply of its root. */
function unsaidAnswer({ error, output, text }: RunFinished, said: string): string | undefined {
  if (error) return undefined;
  if (output === undefined) return isSaid(text, said) ? undefined : text;
  return said ? undefined : `\`\`\`json\n${JSON.stringify(output, null, 2)}\n\`\`\``;
}

function textsOf({ parts }: AssistantMessage): string[] {
  return parts.flatMap((it) => (it.type === 'text' ? it.text : []));
}

function respond(log: ChatLog, runId: string, agent: string, seq: number): void {
  log.messages.push({
    role: 'assistant',
    id: `response ${seq}`,
    runId,
    agent,
    text: '',
    parts: [],
  });
}

/** Gives the message its place, unless it has one. */
function place(log: ChatLog, id: string): void {
  const waiting = log.waiting.find((it) => it.id === id);
  log.waiting = log.waiting.filter((it) => it.id !== id);
  if (!log.messages.some((it) => it.id === id))
    log.messages.push({
      ...userMessage(id, []),
      ...(waiting && { text: waiting.text, images: waiting.images }),
    });
}

function receive(log: ChatLog, id: string, content: ContentPart[], seq: number): void {
  const before = log.messages.at(-1);
  place(log, id);
  const n = log.messages.findLastIndex((it) => it.id === id);
  log.messages[n] = userMessage(id, content);
  if (n === log.messages.length - 1 && before?.role === 'assistant')
    respond(log, before.runId, before.agent, seq);
}

function userMessage(id: string, content: readonly ContentPart[]): UserMessage {
  return {
    role: 'user',
    id,
    text: textOf(content),
    images: content.filter((it) => it.type === 'image'),
  };
}

function doingAfter(event: TenonEvent): string | undefined {
  if (event.type === 'run.paused') return `Paused. ${event.reason}`;
  if (event.type === 'model.retrying') return `${event.reason} Trying again…`;
  if (event.type === 'compaction.started') return 'Compacting the conversation…';
  if (event.type === 'model.preparing')
    return event.bytes
      ? `${event.text} ${Math.floor((100 * event.bytes.done) / event.bytes.total)}%`
      : event.text;
  return event.type === 'status.reported' && event.text.endsWith('…') ? event.text : undefined;
}
