import { describeOutcome } from '../../../core/describe-verdict.js';
import type { ReplyFinished, RunFinished, TenonEvent, Todo } from '../../../core/events.js';
import { messageIn } from '../../../core/events.js';
import { type ContentPart, textContent, textOf } from '../../../core/messages.js';
import { UNCHECKED } from '../../../core/outcome.js';
import { isDelegated, lastId, ROOT_PATH } from '../../../core/paths.js';
import type { ToolResult } from '../../../core/tool-result.js';
import { counted, isSaid } from '../../../core/wording.js';
import { describeChecks } from '../../output/checks.js';
import { describeRetry } from '../../output/describe.js';
import type { Tone } from '../../output/terminal.js';
import type { DiffDrawer } from '../draw/delta.js';
import { MarkdownStream, renderMarkdown } from '../draw/markdown.js';
import { paint } from '../draw/style.js';
import { firstRows, fit, oneLine, prose, sliced } from '../draw/text.js';
import { type Activity, todoRows } from './activity.js';
import type { Detail } from './details.js';
import { type Call, callTitle, detailRows, diffOf, stepRows } from './step-rows.js';

/** Drawn only when it is shown, which most of a long thread never is. */
export type Entry = (width: number) => string[] | Promise<string[]>;

const MOST_ROWS = { message: 20, diff: 40 };
const SEE_MORE = ' · Ctrl-O shows them';

/** The fold of a thread into what is printed of it. */
export class Transcript {
  readonly details: Detail[] = [];
  readonly #activity: Activity;
  readonly #drawDiff: DiffDrawer;
  #entries: Entry[] = [];
  #stream = new MarkdownStream();
  /** Of the reply that is being written. */
  #streamed = '';
  #thought = '';
  #said = '';
  #newTodos: readonly Todo[] = [];
  #isAmongSteps = false;

  constructor(activity: Activity, drawDiff: DiffDrawer) {
    this.#activity = activity;
    this.#drawDiff = drawDiff;
  }

  /** The line that the model is writing. */
  preview(width: number): string[] {
    return this.#stream.preview(width);
  }

  /** Gives what there is to print. Call it before the activity has heard of the event. */
  apply(event: TenonEvent, speaker: string): Entry[] {
    if (event.path === ROOT_PATH) this.#applyOwn(event);
    this.#applyAny(event, speaker);
    return this.#entries.splice(0);
  }

  /** Of a sub-agent only the steps are shown, and not what it is told or says. */
  #applyOwn(event: TenonEvent): void {
    const message = messageIn(event);
    if (message) this.#message(message.content);
    if (event.type === 'reasoning.delta') this.#thought += event.text;
    if (event.type === 'text.delta') this.#write(event.text);
    if (event.type === 'reply.finished') this.#reply(event);
    if (event.type === 'model.retrying' || event.type === 'run.paused') this.#discard();
    if (event.type === 'run.paused') this.#say(`The run was paused. ${event.reason}`, 'yellow');
    if (event.type === 'run.resumed') this.#say('The run goes on.', 'dim');
    if (event.type === 'context.started' && event.messages) {
      this.#say('The conversation was compacted.', 'dim');
    }
    if (event.type === 'run.finished') this.#finish(event);
  }

  #applyAny(event: TenonEvent, speaker: string): void {
    switch (event.type) {
      case 'tool.finished': {
        const call = this.#activity.callOf(event) ?? { speaker, name: event.name, input: {} };
        if (event.name !== 'update_todos' || event.result.isError) this.#step(call, event.result);
        break;
      }
      case 'check.finished': {
        const call = { speaker, name: 'check', input: this.#activity.callOf(event)?.input ?? {} };
        const [content, isError] = [textContent(event.output), event.outcome !== 'passed'];
        this.#step(call, { content, isError, display: { summary: describeOutcome(event) } });
        break;
      }
      case 'todos.updated':
        if (!speaker) this.#newTodos = event.todos;
        break;
      case 'status.reported':
        this.#say(speaker + event.text, 'plain');
        break;
      case 'warning.raised':
        this.#say(event.text, 'yellow');
        break;
      case 'model.retrying':
        this.#say(speaker + describeRetry(event), 'yellow');
        break;
      case 'step.finished':
        if (!event.error || event.error.code === 'stopped') break;
        if (isDelegated(lastId(event.path))) this.#say(speaker + event.error.message, 'red');
    }
  }

  #message(content: readonly ContentPart[]): void {
    const text = textOf(content).trim();
    const images = content.filter(({ type }) => type === 'image').length;
    this.#said = '';
    this.details.push({ title: paint.bold('Your message'), rows: (width) => prose(text, width) });
    this.#paragraph((width) => [
      ...firstRows(prose(text, width, paint.bold, paint.accent('› ')), MOST_ROWS.message, SEE_MORE),
      ...(images > 0 ? [paint.dim(`  with ${counted(images, 'image')}`)] : []),
    ]);
  }

  #write(text: string): void {
    const stream = this.#stream;
    if (!this.#streamed.trim() && text.trim()) {
      this.#foldThought();
      this.#paragraph(() => []);
    }
    this.#streamed += text;
    this.#entries.push((width) => stream.push(text, width));
  }

  #reply({ content }: ReplyFinished): void {
    const text = textOf(content);
    const isNew = !isSaid(text, this.#streamed);
    if (!this.#streamed.trim()) {
      this.#thought = content.map((it) => (it.type === 'reasoning' ? it.text : '')).join('');
    }
    this.#endText();
    if (isNew) this.#paragraph((width) => renderMarkdown(text, width));
    this.#said += text;
    if (!text.trim()) return;
    const rows = (width: number) =>
      renderMarkdown(text, width).flatMap((row) => sliced(row, width));
    this.details.push({ title: paint.bold('Reply'), rows });
  }

  #discard(): void {
    const hadBegun = this.#streamed.trim() !== '';
    this.#endText();
    if (hadBegun) this.#say('The reply above was cut off, and does not count.', 'yellow');
  }

  #endText(): void {
    const stream = this.#stream;
    if (this.#streamed) this.#entries.push((width) => stream.end(width));
    this.#foldThought();
    this.#stream = new MarkdownStream();
    this.#streamed = '';
  }

  #foldThought(): void {
    const thought = this.#thought.trim();
    this.#thought = '';
    if (!thought) return;
    this.details.push({ title: paint.bold('Reasoning'), rows: (width) => prose(thought, width) });
    this.#line((width) => [
      paint.dim(`▸ Thought ${paint.italic(fit(oneLine(thought), width - 10))}`),
    ]);
  }

  #step({ speaker, name, input }: Call, result: ToolResult): void {
    const call = { speaker, name, input };
    this.details.push({ title: callTitle(call), rows: (width) => detailRows(call, result, width) });
    const diff = diffOf(result);
    this.#line((width) => stepRows(call, result, width));
    if (!diff) return;
    this.#entries.push(async (width) =>
      firstRows(await this.#drawDiff(diff, width), MOST_ROWS.diff, SEE_MORE),
    );
  }

  #finish({ text, error, status, checks }: RunFinished): void {
    this.#endText();
    // The answer of a team, or of an agent in code, is not a reply of its root.
    const isNew = !error && !isSaid(text, this.#said);
    if (isNew) this.#paragraph((width) => renderMarkdown(text, width));
    const todos = this.#newTodos;
    if (todos.length > 0) this.#paragraph((width) => todoRows(todos, width));
    this.#newTodos = [];
    if (error) this.#say(error.message, status === 'stopped' ? 'yellow' : 'red');
    const verdict = error || checks.reason === UNCHECKED.reason ? [] : describeChecks(checks);
    if (verdict.length === 0) return;
    this.#paragraph((width) =>
      verdict.flatMap(([line, tone]) => prose(line, width, paint[tone ?? 'plain'])),
    );
  }

  #say(text: string, tone: Tone | 'plain'): void {
    this.#line((width) => prose(text, width, paint[tone]));
  }

  /** Such lines follow one another without a gap. */
  #line(draw: (width: number) => string[]): void {
    if (this.#isAmongSteps) this.#entries.push(draw);
    else this.#paragraph(draw);
    this.#isAmongSteps = true;
  }

  #paragraph(draw: (width: number) => string[]): void {
    this.#isAmongSteps = false;
    this.#entries.push((width) => ['', ...draw(width)]);
  }
}
