import { imagesOf, REQUEST_LIMIT, sizeOfImages } from '../images.js';
import {
  type AssistantMessage,
  callsOf,
  type ImagePart,
  type Message,
  noticeMessage,
  type UserMessage,
} from '../messages.js';
import { estimateMessages } from '../tokens.js';
import { dropImages } from './drop-images.js';
import { type CallState, Round } from './round.js';

const CARRY_ON = noticeMessage('Carry on.');

/**
 * A list of messages that only grows, in an order that every provider accepts. The one exception is
 * that it never holds more images than a request may, so that no log is too large to fold.
 */
export class Transcript {
  #messages: Message[] = [];
  #round: Round | undefined;
  /** Providers allow nothing between a call and its result, so other messages wait here. */
  #held: UserMessage[] = [];
  #tokens = 0;
  #images: ImagePart[] = [];
  #hasDroppedImages = false;

  /** `carried` comes from an earlier context, so its reasoning no longer counts as signed. */
  constructor(carried: readonly Message[] = []) {
    for (const message of carried) {
      const { role, content } = message;
      this.#push(role === 'assistant' ? { role, content } : message);
    }
    this.#hasDroppedImages = false;
  }

  /** Those of the messages that are settled. */
  get images(): readonly ImagePart[] {
    return this.#images;
  }

  /** Whether a message has changed since the context began. */
  get hasDroppedImages(): boolean {
    return this.#hasDroppedImages;
  }

  /** An estimate for the messages that are settled. */
  get tokens(): number {
    return this.#tokens;
  }

  /**
   * Whether the last message is the model's: its calls are still open, or nothing has followed it.
   */
  get endsWithReply(): boolean {
    return this.#messages.at(-1)?.role === 'assistant';
  }

  addNews(message: UserMessage): void {
    if (this.#round) this.#held.push(message);
    else this.#push(message);
  }

  addReply(message: AssistantMessage): void {
    this.closeRound();
    if (this.#isSilent) this.#push(CARRY_ON);
    this.#push(message);
    const calls = callsOf(message.content);
    if (calls.length > 0) this.#round = new Round(calls);
  }

  stateOf(callId: string): CallState | undefined {
    return this.#round?.stateOf(callId);
  }

  advance(callId: string, state: CallState): void {
    this.#round?.advance(callId, state);
    if (this.#round?.isComplete) this.closeRound();
  }

  /** Closes the round, unless some of these calls are running. True if it is still open. */
  suspend(resumable: ReadonlySet<string>): boolean {
    this.#round?.settleAllBut(resumable);
    if (this.#round?.isComplete) this.closeRound();
    return this.#round !== undefined;
  }

  /** Gives the calls that are still open a result that says so. */
  closeRound(): void {
    for (const message of this.#unsettled()) this.#push(message);
    this.#round = undefined;
    this.#held = [];
  }

  /** Replaces older images with a note, if there are more than `most`. */
  keepImages(most: number): void {
    if (this.#images.length > most) this.#dropImages(most);
  }

  /** The messages as they would be if the open round ended now. */
  messages(): Message[] {
    return this.#messages.concat(this.#unsettled());
  }

  /** The messages of a request, which must leave the model something to answer. */
  request(): Message[] {
    return this.#isSilent ? [...this.#messages, CARRY_ON] : this.messages();
  }

  get #isSilent(): boolean {
    return !this.#round && (this.#messages.length === 0 || this.endsWithReply);
  }

  #unsettled(): Message[] {
    return [...(this.#round?.results() ?? []), ...this.#held];
  }

  #push(message: Message): void {
    this.#messages.push(message);
    this.#tokens += estimateMessages([message]);
    const added = imagesOf(message.content);
    if (added.length === 0) return;
    this.#images = this.#images.concat(added);
    const { count, characters } = REQUEST_LIMIT;
    if (this.#images.length > count || sizeOfImages(this.#images) > characters) {
      this.#dropImages(count);
    }
  }

  #dropImages(most: number): void {
    const { length } = this.#images;
    this.#messages = dropImages(this.#messages, most);
    this.#images = this.#messages.flatMap(({ content }) => imagesOf(content));
    this.#tokens = estimateMessages(this.#messages);
    this.#hasDroppedImages ||= this.#images.length < length;
  }
}
