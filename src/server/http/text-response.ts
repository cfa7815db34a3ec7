import { ApiError } from '../../api/api-error.js';
import type { RunFinished, TenonEvent } from '../../core/events.js';
import { textOf } from '../../core/messages.js';
import { ROOT_PATH } from '../../core/paths.js';
import type { Stream } from './streams.js';

const LEFT_WAITING =
  "The run before this message did not complete. The message waits for the thread's next run.";

const CUT_OFF = '[That reply was cut off, and does not count.]';
const PAUSED = 'Error: The server is restarting. The run goes on afterwards, in its thread.\n';

/** Streams the answer to one message as plain text. The status is sent with the first word, so an early failure is an HTTP error. */
export class TextResponse {
  readonly #stream: Stream;
  readonly #draining: AbortSignal;
  /** What has been sent of the latest reply, and whether that reply is over. */
  #reply = { text: '', isOver: false };

  constructor(stream: Stream, threadId: string, draining: AbortSignal) {
    this.#stream = stream;
    this.#draining = draining;
    stream.setHeader('x-thread-id', threadId);
  }

  /** `firstRunId` is the run that was active when the message was stored. */
  async follow(
    events: AsyncIterable<TenonEvent>,
    messageId: string,
    firstRunId: string,
  ): Promise<void> {
    let [runId, hasArrived] = ['', false];
    for await (const event of events) {
      hasArrived ||= event.runId === firstRunId;
      if ('messageId' in event && event.messageId === messageId) runId = event.runId;
      const isOwn = event.runId === runId && event.path === ROOT_PATH;
      if (event.type === 'run.finished' && isOwn) return this.#finish(event);
      if (event.type === 'run.finished' && hasArrived && event.error)
        throw new ApiError(409, 'stopped', LEFT_WAITING);
      if (isOwn && event.type === 'text.delta') await this.#write(event.text);
      if (isOwn && event.type === 'reply.finished')
        await this.#completeReply(textOf(event.content));
      if (isOwn && ['model.retrying', 'run.paused'].includes(event.type)) await this.#markCutOff();
      if (isOwn && event.type === 'run.paused' && this.#stream.hasBegun && this.#draining.aborted)
        await this.#writeNotice(PAUSED);
    }
  }

  async #finish({ error, text }: RunFinished): Promise<void> {
    if (error && !this.#stream.hasBegun)
      throw new ApiError(error.code === 'model' ? 502 : 422, error.code, error.message);
    this.#reply.isOver = true;
    if (error)
      return this.#writeNotice(`Error: ${error.message}\n`).then(() => this.#stream.abort());
    // A team's answer comes from its members, so the root has not streamed it.
    if (!this.#stream.hasBegun || this.#reply.text.trim() !== text.trim()) await this.#write(text);
  }

  /** Sends what is missing of a reply, since deltas can be lost between a worker and this server. */
  async #completeReply(whole: string): Promise<void> {
    const sent = this.#reply.isOver ? '' : this.#reply.text;
    const isStart = whole.trimStart().startsWith(sent.trimStart());
    if (sent.trim() !== whole.trim()) {
      if (!isStart) await this.#markCutOff();
      if (whole)
        await this.#write(isStart ? whole.trimStart().slice(sent.trimStart().length) : whole);
    }
    this.#reply.isOver = true;
  }

  /** Text that was sent cannot be taken back, so a notice says that it does not count. */
  async #markCutOff(): Promise<void> {
    if (this.#reply.text && !this.#reply.isOver) await this.#writeNotice(CUT_OFF);
  }

  async #writeNotice(line: string): Promise<void> {
    this.#reply.isOver = true;
    await this.#write(line);
    this.#reply.isOver = true;
  }

  async #write(text: string): Promise<void> {
    if (!this.#stream.hasBegun) this.#stream.begin('text/plain');
    const { isOver, text: before } = this.#reply;
    this.#reply = { text: isOver ? text : before + text, isOver: false };
    await this.#stream.write(isOver && before ? `\n\n${text}` : text);
  }
}
