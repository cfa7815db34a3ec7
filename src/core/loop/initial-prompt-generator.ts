import type { Prompt } from '../model.js';
import type { Run } from '../run.js';
import { toContent, type UserInput } from '../user-input.js';
import type { LoopSetup } from './loop-setup.js';
import { receive, receivePending } from './receive.js';

/** The first part of the loop: turns a message into the prompt for the first step. */
export class InitialPromptGenerator {
  readonly #setup: LoopSetup;

  constructor(setup: LoopSetup) {
    this.#setup = setup;
  }

  /** Without a message, the run goes on from the thread's log and inbox. */
  async processMessage(message: UserInput | undefined, run: Run): Promise<Prompt> {
    const { processors } = this.#setup;
    const content = message === undefined ? undefined : toContent(message);
    await this.#ensureContext(run);
    await receivePending(processors, run);
    if (content) await receive(content, processors, run);
    return run.conversation.prompt();
  }

  /** Within a context the model, the system prompt and the tools never change. */
  async #ensureContext(run: Run): Promise<void> {
    const { model, system } = this.#setup;
    const tools = this.#setup.tools.map(({ name, description, inputSchema }) => {
      return { name, description, inputSchema };
    });
    const context = { model: model.id, system, tools };
    if (JSON.stringify(context) === JSON.stringify(run.conversation.context)) return;
    await run.record({ type: 'context.started', ...context });
  }
}
