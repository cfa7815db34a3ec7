import { fitImagesOrThrow } from '../images.js';
import type { Prompt } from '../model.js';
import { perRun, type Run } from '../run.js';
import { listedSpecs } from '../tool-set.js';
import { type AgentInput, toContent } from '../user-input.js';
import type { LoopSetup } from './loop-setup.js';
import { receive, receivePending } from './receive.js';
import { startProcessors } from './start-processors.js';

/** The first part of the loop: turns a message into the prompt for the first step. */
export class InitialPromptGenerator {
  readonly #setup: LoopSetup;
  readonly #messages = perRun(() => ({ count: 0 }));

  constructor(setup: LoopSetup) {
    this.#setup = setup;
  }

  /** Without a message, the run goes on from the thread's log and inbox. */
  async processMessage(message: AgentInput | undefined, run: Run): Promise<Prompt> {
    const { processors } = this.#setup;
    const content = message === undefined ? undefined : await fitImagesOrThrow(toContent(message));
    const isFirst = this.#messages(run).count++ === 0;
    if (isFirst) await this.#begin(run);
    await receivePending(processors, run);
    if (content && !(isFirst && run.hasInput)) await receive(content, processors, run);
    return run.conversation.prompt();
  }

  async #begin(run: Run): Promise<void> {
    run.events.keepMessages();
    const { system, tools } = await startProcessors(this.#setup, run);
    // Within a context the model, the system prompt and the tools never change.
    const context = { model: this.#setup.model.id, system, tools: listedSpecs(tools) };
    if (JSON.stringify(context) !== JSON.stringify(run.conversation.context)) {
      await run.record({ type: 'context.started', ...context });
    }
    // The model must not wait for a child that a crash or a stop has ended.
    for (const tool of tools) await tool.resume?.(run);
    await run.children.reportAbsent();
  }
}
