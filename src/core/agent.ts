import type * as z from 'zod';
import { AGENT_DEFAULTS, type AgentDefaults } from './agent-defaults.js';
import { TenonError } from './errors.js';
import { AgentStep } from './loop/agent-step.js';
import { InitialPromptGenerator } from './loop/initial-prompt-generator.js';
import type { LoopSetup } from './loop/loop-setup.js';
import { ResponseExecutor } from './loop/response-executor.js';
import { callsOf, type ToolCall } from './messages.js';
import type { Effort, ModelChoice } from './model.js';
import { toModel } from './model-resolver.js';
import { Processable, type ProcessableOptions } from './processable.js';
import { mergeProcessors, type Processor } from './processor.js';
import { compaction } from './processors/compaction.js';
import { imageLimits } from './processors/image-limits.js';
import { loopDetection } from './processors/loop-detection.js';
import { type Output, structuredOutput, TEXT_OUTPUT } from './processors/structured-output.js';
import type { Run } from './run.js';
import type { Tool } from './tool.js';
import type { ToolResult } from './tool-result.js';
import { type ToolSet, toTools } from './tool-set.js';
import type { Usage } from './usage.js';
import type { AgentInput } from './user-input.js';

const DEFAULT_MAX_STEPS = 20;

/** These come last, so that they measure what the others have added. */
const LAST_PROCESSORS = ['image-limits', 'compaction'];

/** One reply of the model, and what came of it. */
export interface Step {
  /** Counts from 1. */
  number: number;
  text: string;
  calls: ToolCall[];
  results: ToolResult[];
  /** What the run has spent so far. */
  usage: Usage;
}

export interface AgentOptions<Out = string> extends ProcessableOptions {
  name: string;
  /** What the agent is for, in a sentence. It opens the system prompt. */
  goal?: string;
  /** The rest of the system prompt. */
  instructions?: string;
  /** By default `TENON_MODEL`, or else the first provider that is set up. */
  model?: ModelChoice;
  effort?: Effort;
  /** A tool keeps its own name. An agent or any other `Processable` takes its key. */
  tools?: ToolSet;
  /** The answer becomes a value of this schema. An invalid one goes back with its errors. */
  outputSchema?: z.ZodType<Out>;
  /** How many replies a run may take. 20 by default. */
  maxSteps?: number;
  /** Asked after each step. `true` ends the run, with that step's text as the answer. */
  stopWhen?(step: Step): boolean | Promise<boolean>;
  processors?: readonly Processor[];
}

/** A model that calls tools in a loop until it has an answer. */
export class Agent<Out = string> extends Processable<AgentInput | undefined, Out> {
  /** @internal For code that may have another copy of this class. */
  readonly isAgent = true;
  protected override readonly isConversation = true;
  readonly #options: AgentOptions<Out>;
  readonly #output: Output<Out>;
  readonly #tools: readonly Tool[];
  #setup: LoopSetup | undefined;

  /** The type of the answer is inferred from `outputSchema`, and is `string` without one. */
  static create<Out = string>(options: AgentOptions<Out>): Agent<Out> {
    return new Agent(options);
  }

  private constructor(options: AgentOptions<Out>) {
    super(options.name, { description: options.goal, ...options });
    const { outputSchema, maxSteps = 1 } = options;
    if (!(maxSteps >= 1)) {
      throw new TenonError('usage', `maxSteps must be 1 or more, not ${maxSteps}.`);
    }
    this.#options = options;
    this.#output = outputSchema ? structuredOutput(outputSchema) : (TEXT_OUTPUT as Output<Out>);
    this.#tools = toTools(options.tools);
  }

  /** The loop. Without an input it goes on from the thread's log and inbox. */
  async execute(input: AgentInput | undefined, run: Run): Promise<Out> {
    const defaults = AGENT_DEFAULTS.get(run);
    const { maxSteps = defaults?.maxSteps ?? DEFAULT_MAX_STEPS, stopWhen } = this.#options;
    const setup = defaults ? this.#createSetup(defaults) : this.#ownSetup();
    const generator = new InitialPromptGenerator(setup);
    const step = new AgentStep(setup);
    const executor = new ResponseExecutor(setup);

    let prompt = await generator.processMessage(input, run);
    for (let number = 1; number <= maxSteps; number++) {
      const reply = await step.executeStep(prompt, run);
      const response = await executor.executeResponse(reply, run);
      const { completed, finalMessage: text, results } = response;
      const calls = callsOf(reply.content);
      if (completed || (await stopWhen?.({ number, text, calls, results, usage: run.usage }))) {
        return this.#output.parse(text);
      }
      prompt = response.nextMessage;
    }
    throw new TenonError('limit', `The run reached its limit of steps (${maxSteps}).`);
  }

  /** Waits for the first run, so that an agent can be defined before its key is loaded. */
  #ownSetup(): LoopSetup {
    this.#setup ??= this.#createSetup({ modelFor: toModel });
    return this.#setup;
  }

  #createSetup(defaults: AgentDefaults): LoopSetup {
    const { name, goal, instructions, model, effort = defaults.effort, processors } = this.#options;
    const opening = goal && `You are ${name}. Your goal: ${goal}`;
    const system = [opening, instructions, defaults.instructions, this.#output.rule];
    const builtIn = [loopDetection(), ...this.#output.processors, imageLimits(), compaction()];
    const merged = mergeProcessors(builtIn, processors);
    const rank = ({ name }: Processor): number => LAST_PROCESSORS.indexOf(name);
    return {
      model: defaults.modelFor(model),
      system: system.filter(Boolean).join('\n\n'),
      tools: this.#tools,
      processors: merged.sort((a, b) => rank(a) - rank(b)),
      effort,
    };
  }
}
