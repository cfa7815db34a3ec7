import { join } from 'node:path';
import { messageOf } from '../../core/errors.js';
import type { ThreadInfo } from '../../core/store.js';
import { Turns } from '../../core/turns.js';
import { tenonHome } from '../../system/tenon-home.js';
import { EXIT } from '../exit-code.js';
import { SIGNAL_ECHO_MS } from '../signals.js';
import { Chat, type ChatOptions } from './chat.js';
import { commandsOf, submit } from './commands/submit.js';
import { paint } from './draw/style.js';
import { Composer } from './input/composer.js';
import { History } from './input/history.js';
import { stack } from './screen/frames.js';
import type { Key } from './screen/keys.js';
import type { Frame, Size } from './screen/painter.js';
import { type Layer, Screen } from './screen/screen.js';
import { footerRow, pendingRows, type Status } from './status.js';

const CYCLE = ['agent', 'plan', 'ask'];
const TWICE_MS = 2_000;

export interface InteractiveOptions extends ChatOptions {
  /** A stored thread to open, or the name for a new thread. */
  thread: ThreadInfo | { name?: string };
  agent?: string;
  /** The first message. */
  task?: string;
}

/** Runs the interactive interface (`tenon` without a task), and returns the exit code. */
export async function interact(options: InteractiveOptions): Promise<number> {
  const { workbench } = options.threads;
  const [model, { permissions }] = await Promise.all([workbench.model(), workbench.overview()]);
  const status = { agent: options.agent ?? 'agent', model, permissions, server: options.server };
  return Screen.use((screen) => new Interactive(screen, options, status).run());
}

/** The screen's base layer, below the scrollback: the current run, the editor and the footer. */
class Interactive implements Layer {
  readonly #options: InteractiveOptions;
  readonly #chat: Chat;
  readonly #composer: Composer;
  /** Processes submitted input in order, and only after the thread has been opened. */
  readonly #turns = new Turns();
  #quit: (code: number) => void = () => undefined;
  #leaveAskedAt = 0;

  constructor(screen: Screen, options: InteractiveOptions, status: Status) {
    this.#options = options;
    this.#chat = new Chat(screen, options, status, {
      hasDraft: () => !this.#composer.isEmpty,
      restore: (text) => this.#composer.restore(text),
      quit: () => this.#quit(EXIT.done),
    });
    this.#composer = new Composer(screen, {
      history: new History(join(tenonHome(), 'history.jsonl'), options.place.root),
      commands: () =>
        commandsOf(this.#chat).map(({ name, about }) => ({
          value: `/${name}`,
          label: `/${name}`,
          note: about,
        })),
      files: () => options.threads.workbench.files(),
      onSubmit: (text) => this.#submit(text),
    });
  }

  async run(): Promise<number> {
    const chat = this.#chat;
    const { thread, agent, task } = this.#options;
    const quitting = new Promise<number>((resolve) => {
      this.#quit = resolve;
    });
    for (const signal of ['SIGTERM', 'SIGHUP']) process.on(signal, () => this.#quit(EXIT.stopped));
    // In raw mode Ctrl-C is a key, not a signal. A SIGINT while another program had the terminal
    // was meant for that program.
    process.on('SIGINT', () => chat.screen.wasJustLent || this.#quit(EXIT.stopped));
    chat.screen.base = this;
    chat.printHeader();
    await this.#turns.take(async () => {
      await chat.readCatalogue();
      await chat.enter(thread, agent);
    });
    if (task) this.#submit(` ${task}`);
    const code = await quitting;
    await this.#leave();
    return code;
  }

  draw(size: Size): Frame {
    const { session, status, window } = this.#chat;
    const hint = session.threadScreen.isBusy
      ? 'Enter steers this run, and Tab waits for its end'
      : 'Give a task. @ names a file, ! runs a command, /help has the rest';
    const footer = this.#isAskedToLeave
      ? paint.yellow('  Press Ctrl-C again to quit')
      : footerRow(status, session, window, size.columns);
    const errands = [...this.#chat.errands].map((it) => it.row());
    const above = [
      ...session.threadScreen.draw(size),
      ...errands,
      ...pendingRows(session, size.columns),
      '',
    ];
    return stack(above, this.#composer.draw(size, hint, [footer]));
  }

  onKey(key: Key): void {
    const chat = this.#chat;
    const { session } = chat;
    const { isEmpty, isOffering } = this.#composer;
    const { isBusy } = session.threadScreen;
    const stopErrand = [...chat.errands].find(({ stop }) => stop)?.stop;
    session.threadScreen.onEditorKey(key.name);
    if (stopErrand && ['escape', 'ctrl+c'].includes(key.name)) stopErrand();
    else if (key.name === 'escape' && isBusy && !isOffering) session.stop();
    else if (key.name === 'ctrl+c') this.#interrupt();
    else if (key.name === 'ctrl+d' && isEmpty) this.#quit(EXIT.done);
    else if (key.name === 'ctrl+o') void session.threadScreen.showDetails();
    else if (key.name === 'ctrl+s') session.skipChecks();
    else if (key.name === 'ctrl+l') chat.screen.clear();
    else if (key.name === 'tab' && isBusy && !isOffering && !isEmpty) {
      this.#submit(this.#composer.take(), true);
    } else if (key.name === 'shift+tab') {
      chat.setAgent(CYCLE[CYCLE.indexOf(chat.status.agent) + 1] ?? 'agent');
    } else this.#composer.onKey(key);
  }

  get #isAskedToLeave(): boolean {
    return Date.now() - this.#leaveAskedAt < TWICE_MS;
  }

  #interrupt(): void {
    const { session, screen } = this.#chat;
    if (this.#isAskedToLeave) this.#quit(EXIT.done);
    else if (session.threadScreen.isBusy && !session.threadScreen.isStopping) session.stop();
    else if (!this.#composer.isEmpty) this.#composer.take();
    else {
      this.#leaveAskedAt = Date.now();
      setTimeout(() => screen.refresh(), TWICE_MS).unref();
    }
  }

  #submit(text: string, waits?: boolean): void {
    const { screen } = this.#chat;
    this.#turns
      .take(() => submit(this.#chat, text, waits))
      .catch((error) => {
        screen.say(messageOf(error), 'red');
        // Restore the input for editing, except a bare slash command, which is short and in the
        // prompt history.
        if (!/^\/\S*$/.test(text.trimEnd())) this.#composer.restore(text);
      })
      .finally(() => screen.refresh());
  }

  async #leave(): Promise<void> {
    const { session, screen } = this.#chat;
    // A second signal or Ctrl-C exits without waiting for a run that is slow to stop.
    const asked = Date.now();
    this.#quit = () => Date.now() - asked > SIGNAL_ECHO_MS && process.exit(EXIT.stopped);
    screen.closeDialog();
    await session.leave();
    this.#composer.take();
    const { thread } = session;
    if (!thread) return;
    const needsNoQuotes = /^\w[\w.-]*$/.test(thread.name ?? '');
    screen.say(`To go on: tenon --session ${needsNoQuotes ? thread.name : thread.id}`, 'dim');
  }
}
