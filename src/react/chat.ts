import { ApiError } from '../api/api-error.js';
import type { TenonClient } from '../api/client.js';
import type { BodyFor } from '../api/routes.js';
import type { ApprovalAnswer } from '../core/approval.js';
import { codeOf, type ErrorCode, messageOf } from '../core/errors.js';
import type { TenonEvent, Todo } from '../core/events.js';
import { type ImagePart, textContent } from '../core/messages.js';
import { Turns } from '../core/turns.js';
import type { ApprovalPart, ChatMessage } from './chat-message.js';
import { type ChatLog, EMPTY_LOG, foldChat, isBlank, withWaiting } from './fold-chat.js';

/** Events come faster than a screen is drawn. */
const BATCH_MS = 40;

export interface NewChatMessage {
  text: string;
  images?: ImagePart[];
  /** On a Tenon server. By default, the thread's. */
  agent?: string;
  model?: string;
}

export interface ChatError {
  code: ErrorCode;
  message: string;
  /** The server refused a request with this HTTP status. */
  status?: number;
  /** It is this run that failed, and no request. */
  runId?: string;
}

export interface ChatState {
  /** A new chat has one from its first message on. */
  threadId: string | undefined;
  messages: ChatMessage[];
  /** `asking`: the run waits for one of the `approvals`. */
  status: 'loading' | 'idle' | 'running' | 'asking';
  /** What holds the run up, such as a retry. */
  doing: string | undefined;
  /** Why the last request or run failed. The next request clears it. */
  error: ChatError | undefined;
  approvals: ApprovalPart[];
  todos: Todo[];
}

/** One thread, kept up to date for an interface. */
export class Chat {
  readonly #client: TenonClient;
  readonly #listeners = new Set<() => void>();
  /** Requests go in the order given, so that a stop finds the run of the message before it. */
  readonly #turns = new Turns();
  readonly #events: TenonEvent[] = [];
  #threadId: string | undefined;
  #log: ChatLog = EMPTY_LOG;
  #isLoaded: boolean;
  #error: ChatError | undefined;
  /** A run that the server has promised, or `true` while a request for one is on its way. */
  #expected: string | true | undefined;
  #following: AbortController | undefined;
  #state: ChatState;

  constructor(client: TenonClient, threadId?: string) {
    this.#client = client;
    this.#threadId = threadId;
    this.#isLoaded = threadId === undefined;
    this.#state = this.#derive();
  }

  readonly getState = (): ChatState => this.#state;

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  /** Follows the thread, from wherever it last did, until `disconnect`. */
  connect(): void {
    if (this.#following) return;
    const following = new AbortController();
    this.#following = following;
    this.#follow(following.signal).catch((error) => following.signal.aborted || this.#fail(error));
  }

  disconnect(): void {
    this.#following?.abort();
    this.#following = undefined;
  }

  send(message: NewChatMessage, newThread?: BodyFor<'createThread'>): Promise<boolean> {
    const { text, images = [], agent, model } = message;
    const content = [...(text ? textContent(text) : []), ...images];
    return this.#start(async () => {
      const isNew = this.#threadId === undefined;
      const id = this.#threadId ?? (await this.#client.create(newThread)).id;
      const runId = await this.#client
        .send(id, { content, agent }, startingWith(model))
        .catch((error) => {
          // A message that was refused leaves no empty thread.
          if (isNew && error instanceof ApiError) this.#client.erase(id).catch(() => undefined);
          throw error;
        });
      this.#threadId = id;
      if (isNew && this.#following) {
        this.disconnect();
        this.connect();
      }
      await this.#readInbox();
      return runId;
    });
  }

  retry(model?: string): Promise<boolean> {
    return this.#start(
      async () =>
        (
          await this.#client.request('retry', {
            params: { id: this.#threadId ?? '' },
            body: startingWith(model),
          })
        ).runId,
    );
  }

  stop(): Promise<boolean> {
    return this.#request(async () => {
      const runId = this.#log.run?.id ?? this.#expected;
      if (this.#threadId && typeof runId === 'string')
        await this.#client.stop(this.#threadId, runId);
    });
  }

  approve(id: string, answer: ApprovalAnswer): Promise<boolean> {
    return this.#request(() => this.#client.approve(this.#threadId ?? '', id, answer));
  }

  #start(start: () => Promise<string>): Promise<boolean> {
    this.#expected ??= true;
    return this.#request(async () => {
      this.#expected = await start().finally(() => {
        this.#expected = undefined;
      });
    });
  }

  #request(work: () => Promise<void>): Promise<boolean> {
    this.#error = undefined;
    this.#publish();
    return this.#turns.take(work).then(
      () => this.#publish() ?? true,
      (error) => this.#fail(error) ?? false,
    );
  }

  async #follow(signal: AbortSignal): Promise<void> {
    const id = this.#threadId;
    if (id === undefined) return;
    if (!this.#isLoaded) {
      const events = await this.#client.read(id);
      this.#log = foldChat(this.#log, events);
      await this.#readInbox();
      this.#isLoaded = true;
    }
    this.#flush();
    for await (const event of this.#client.watch(id, { after: this.#log.lastSeq, signal })) {
      if (signal.aborted) return;
      if (this.#events.push(event) === 1) setTimeout(() => this.#flush(), BATCH_MS);
    }
  }

  #flush(): void {
    const events = this.#events.splice(0);
    this.#log = foldChat(this.#log, events);
    this.#publish();
    const hasStarted = events.some(({ type }) => type === 'run.started');
    if (hasStarted && this.#log.messages.some(isBlank))
      void this.#readInbox().then(() => this.#publish());
  }

  /** Without it, a message shows only once its run has taken it, which is after any setup. */
  async #readInbox(): Promise<void> {
    const read = this.#client.request('listWaiting', { params: { id: this.#threadId ?? '' } });
    const inbox = await read.catch(() => undefined);
    if (inbox) this.#log = withWaiting(this.#log, inbox.messages);
  }

  #fail(error: unknown): undefined {
    this.#error = {
      code: codeOf(error),
      message: messageOf(error),
      status: error instanceof ApiError ? error.status : undefined,
    };
    this.#isLoaded ||= error instanceof ApiError;
    return this.#publish();
  }

  #publish(): undefined {
    this.#state = this.#derive();
    for (const listener of this.#listeners) listener();
    return undefined;
  }

  #derive(): ChatState {
    const { messages, waiting, approvals, todos, run } = this.#log;
    const expected = this.#expected;
    const isComing =
      expected !== undefined &&
      !messages.some((it) => it.role === 'assistant' && it.runId === expected);
    const last = messages.findLast((it) => it.role === 'assistant');
    const failure = !isComing && last?.ending?.status !== 'stopped' && last?.ending?.error;
    return {
      threadId: this.#threadId,
      messages: [...messages.filter((it) => !isBlank(it)), ...waiting],
      status:
        !this.#isLoaded && !this.#error
          ? 'loading'
          : approvals.length > 0
            ? 'asking'
            : run || isComing
              ? 'running'
              : 'idle',
      doing: run?.doing,
      error: this.#error ?? (failure ? { ...failure, runId: last.runId } : undefined),
      approvals,
      todos,
    };
  }
}

function startingWith(model: string | undefined): BodyFor<'retry'> {
  return model ? { options: { model: [model], chosen: { model: true } } } : {};
}
