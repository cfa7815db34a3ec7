import type { ApprovalAnswer } from '../../../core/approval.js';
import type { StoredEvent, TenonEvent } from '../../../core/events.js';
import { textContent } from '../../../core/messages.js';
import { visibleText } from '../../../workspace/commands/visible-text.js';
import { speakers } from '../../output/speakers.js';
import type { DiffDrawer } from '../draw/delta.js';
import { paint } from '../draw/style.js';
import type { Size } from '../screen/painter.js';
import type { Screen } from '../screen/screen.js';
import { Activity, SPIN_MS } from './activity.js';
import { askingFor } from './answers.js';
import { ask } from './ask.js';
import { showDetails } from './details.js';
import { Questions } from './questions.js';
import { callTitle, detailRows } from './step-rows.js';
import { type Entry, Transcript } from './transcript.js';

/** Whoever has waited this long may well be looking elsewhere. */
const BELL_AFTER_MS = 10_000;
const MAX_REPLAYED = 60;

export interface ViewOptions {
  screen: Screen;
  drawDiff: DiffDrawer;
  approve(approvalId: string, answer: ApprovalAnswer): Promise<void>;
  stop(): void;
  hasDraft?(): boolean;
}

/** One thread on the screen: what has happened, what is happening, and what it asks. */
export class ThreadView {
  readonly activity = new Activity();
  readonly #screen: Screen;
  readonly #transcript: Transcript;
  readonly #questions: Questions;
  readonly #isHeld: () => boolean;
  /** Where the user wants the keys. Left to itself, a question takes them only from an empty editor. */
  #focus: 'either' | 'editor' | 'question' = 'either';
  readonly #speakerOf = speakers();
  #run: { since: number; spinning: NodeJS.Timeout; isStopping?: boolean } | undefined;

  constructor({ screen, drawDiff, approve, stop, hasDraft }: ViewOptions) {
    this.#screen = screen;
    this.#transcript = new Transcript(this.activity, drawDiff);
    const isHeld = (): boolean =>
      this.#focus === 'editor' || (this.#focus === 'either' && hasDraft?.() === true);
    const onOtherKey = (name: string): boolean => {
      if (name === 'ctrl+o') void this.showDetails();
      if (name === 'ctrl+g' && hasDraft) this.#focus = 'editor';
      return name === 'ctrl+o' || this.#focus === 'editor';
    };
    this.#isHeld = isHeld;
    this.#questions = new Questions({
      ask: (request, signal) =>
        ask(screen, request, askingFor(request), { signal, isHeld, onOtherKey }),
      approve,
      stop,
    });
  }

  get isBusy(): boolean {
    return this.#run !== undefined;
  }

  get isStopping(): boolean {
    return this.#run?.isStopping === true;
  }

  /** Prints the end of a log. */
  replay(log: readonly StoredEvent[]): void {
    const printing = log
      .map((event) => this.#fold(event, this.#speakerOf(event)))
      .filter((it) => it.length);
    if (printing.length > MAX_REPLAYED) {
      this.#screen.say('Only the end of this thread is shown. Ctrl-O has every step.', 'dim');
    }
    for (const entry of printing.slice(-MAX_REPLAYED).flat()) this.#print(entry);
  }

  /** The questions of a run that is not `isOwn` are for the terminal that started it. */
  apply(event: TenonEvent, isOwn = true): void {
    const speaker = this.#speakerOf(event);
    for (const entry of this.#fold(event, speaker)) this.#print(entry);
    if (isOwn) this.#questions.apply(event, speaker);
    if (!this.#questions.isWaiting) this.#focus = 'either';
    const wantsUser = event.type === 'approval.requested' || event.type === 'run.finished';
    const isLong = this.#run && Date.now() - this.#run.since >= BELL_AFTER_MS;
    if (wantsUser && isLong && !this.#run?.isStopping) this.#screen.ring();
    if (event.type === 'run.started') this.begin();
    if (event.type === 'run.finished') this.end();
    this.#screen.refresh();
  }

  /** Shows that work is under way, which a run that resumes after a crash has no event for. */
  begin(): void {
    this.#run ??= {
      since: Date.now(),
      spinning: setInterval(() => this.#screen.refresh(), SPIN_MS),
    };
  }

  /** Brings up a question that waits for the editor. Any other key leaves that to the editor again. */
  onEditorKey(name: string): void {
    if (name === 'ctrl+g' && this.#questions.isWaiting) this.#focus = 'question';
    else if (this.#focus === 'question') this.#focus = 'either';
  }

  stopping(): void {
    if (this.#run) this.#run.isStopping = true;
  }

  end(): void {
    clearInterval(this.#run?.spinning);
    this.#run = undefined;
    this.#questions.withdrawAll();
    this.#screen.refresh();
  }

  draw(size: Size): string[] {
    if (!this.#run) return [];
    const { since, isStopping } = this.#run;
    const writing = this.#transcript.preview(size.columns).slice(-Math.ceil(size.rows / 3));
    const keys = this.activity.check ? 'Esc stops · Ctrl-S skips the checks' : 'Esc stops';
    const question = this.#isHeld()
      ? 'A question waits: Ctrl-G brings it up'
      : 'A question is coming';
    const waiting = this.#questions.isWaiting ? question : undefined;
    return [
      ...writing,
      ...this.activity.draw(size, since, keys, isStopping ? 'Stopping' : waiting),
    ];
  }

  showDetails(): Promise<void> {
    const running = this.activity.calls.map((call) => ({
      title: callTitle(call) + paint.dim(' (so far)'),
      rows: (width: number) =>
        detailRows(call, { content: textContent(visibleText(call.output)) }, width),
    }));
    return showDetails(this.#screen, [...this.#transcript.details, ...running]);
  }

  #fold(event: TenonEvent, speaker: string): Entry[] {
    const entries = this.#transcript.apply(event, speaker);
    this.activity.apply(event, speaker);
    return entries;
  }

  #print(entry: Entry): void {
    this.#screen.print(entry(this.#screen.width));
  }
}
