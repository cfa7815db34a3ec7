import type { ProjectRequest, RelayEvent, RelayReport } from '../../api/relay.js';
import { onAbort } from '../../core/abort.js';
import type { ApprovalAnswer } from '../../core/approval.js';
import type { CallHooks } from '../../core/project.js';

/** How long a client has to end a call that was cancelled, and to say what it had done by then. */
const CANCEL_MS = 4_000;

type Send = (event: RelayEvent) => void;

interface Waiting {
  request: ProjectRequest;
  hooks: Pick<CallHooks, 'signal'> & Partial<CallHooks>;
  /** By their number. One without an answer is still being asked. */
  questions: Map<number, ApprovalAnswer | undefined>;
  settle(report: RelayReport | undefined): void;
}

/** The line from a hybrid thread to the client that runs its tools. Connections come and go under it. */
export class Relay {
  readonly #connections = new Map<Send, string>();
  readonly #waiting = new Map<string, Waiting>();
  #client: string | undefined;
  #isMuted = false;

  isPresent(client: string | undefined = this.#client): boolean {
    return [...this.#connections.values()].some((it) => it === client);
  }

  bind(client: string | undefined): void {
    this.#client = client;
    this.#isMuted = false;
  }

  /** For a pause: the client hears of no cancellation, so its calls go on and can be rejoined. */
  mute(): void {
    this.#isMuted = true;
  }

  /** Tells the client all that it may have missed. Gives the function that ends the connection. */
  connect(client: string, send: Send, openRunId: string | undefined): () => void {
    this.#connections.set(send, client);
    const own = client === this.#client && !this.#isMuted ? [...this.#waiting] : [];
    send({ type: 'requests.listed', ids: own.map(([id]) => id), openRunId });
    for (const [id, { request, hooks, questions }] of own) {
      send(
        hooks.signal.aborted
          ? { type: 'request.cancelled', id }
          : { type: 'request.made', id, request },
      );
      for (const [question, answer] of questions) {
        if (answer) send({ type: 'question.answered', id, question, answer });
      }
    }
    return () => void this.#connections.delete(send);
  }

  /** Gives the client's last word on a request, or nothing if it was given up first. */
  ask(
    id: string,
    request: ProjectRequest,
    hooks: Waiting['hooks'],
  ): Promise<RelayReport | undefined> {
    if (hooks.signal.aborted) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      let timer: NodeJS.Timeout | undefined;
      const settle: Waiting['settle'] = (report) => {
        clearTimeout(timer);
        stopListening();
        this.#waiting.delete(id);
        resolve(report);
      };
      const stopListening = onAbort(hooks.signal, () => {
        this.#send({ type: 'request.cancelled', id });
        const mayAnswer = request.method === 'call' && !this.#isMuted && this.isPresent();
        timer = setTimeout(() => settle(undefined), mayAnswer ? CANCEL_MS : 0);
      });
      this.#waiting.set(id, { request, hooks, questions: new Map(), settle });
      this.#send({ type: 'request.made', id, request });
    });
  }

  /** One that nobody waits for is dropped. The client keeps its result, should that be asked for again. */
  report(client: string, id: string, report: RelayReport): void {
    const waiting = client === this.#client ? this.#waiting.get(id) : undefined;
    if (!waiting) return;
    const { hooks, questions } = waiting;
    if (report.type === 'result' || report.type === 'failure') waiting.settle(report);
    if (report.type === 'output') hooks.onOutput?.(report.text);
    if (report.type === 'warning') hooks.onWarning?.(report.text);
    if (report.type !== 'question' || questions.has(report.question)) return;
    const { question } = report;
    const pass = (answer: ApprovalAnswer): void => {
      questions.set(question, answer);
      this.#send({ type: 'question.answered', id, question, answer });
    };
    questions.set(question, undefined);
    // It fails only with its run, which cancels the call.
    hooks.approve?.(report.request).then(pass, () => undefined);
  }

  /** The run is over, and wants nothing more. */
  finish(): void {
    for (const { settle } of [...this.#waiting.values()]) settle(undefined);
    this.#send({ type: 'requests.listed', ids: [] });
  }

  #send(event: RelayEvent): void {
    if (this.#isMuted) return;
    for (const [send, client] of this.#connections) if (client === this.#client) send(event);
  }
}
