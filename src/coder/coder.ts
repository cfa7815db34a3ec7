import { Agent, type AgentOptions } from '../core/agent.js';
import { WHY_NONE } from '../core/checks.js';
import { TenonError } from '../core/errors.js';
import { Processable, type RunDefaults } from '../core/processable.js';
import { mergeProcessors } from '../core/processor.js';
import type { Project } from '../core/project.js';
import type { Run } from '../core/run.js';
import type { UserInput } from '../core/user-input.js';
import { checkedFinish, skippedChecks } from './checked-finish.js';
import { pinEnvironment } from './environment.js';
import { replaceInstructions } from './instructions.js';
import { isMode, MODE_NOTICES, MODES, type Mode } from './modes.js';
import { projectNotices, projectTools } from './project-tools.js';
import { SYSTEM_PROMPT } from './system-prompt.js';
import { updateTodos } from './todos.js';
import { WorkContext } from './work-context.js';

export const DEFAULT_MAX_STEPS = 500;

type Shared = RunDefaults & Pick<AgentOptions, 'model' | 'effort' | 'stopWhen' | 'processors'>;

export interface CoderOptions extends Shared {
  project: Project;
  /** `agent` by default. Runs of one thread may each have their own. */
  mode?: Mode;
  /** 500 by default. */
  maxSteps?: number;
  /** `false` lets a run that changed files end without the project's checks. */
  checks?: boolean;
}

/** The coding agent. It reaches files and commands only through `project`. */
export function createCoder(options: CoderOptions): Processable<UserInput | undefined, string> {
  return new Coder(options);
}

class Coder extends Processable<UserInput | undefined, string> {
  readonly #options: CoderOptions;
  readonly #mode: Mode;

  constructor(options: CoderOptions) {
    const { mode = 'agent' } = options;
    if (!isMode(mode)) {
      throw new TenonError('usage', `There is no mode "${mode}". Use ${MODES.join(', ')}.`);
    }
    super(mode, options);
    this.#options = options;
    this.#mode = mode;
  }

  async execute(input: UserInput | undefined, run: Run): Promise<string> {
    const { project, maxSteps = DEFAULT_MAX_STEPS, checks = true, processors } = this.#options;
    const description = await project.describe(run.conversation.memo);
    const workContext = new WorkContext(description);

    for (const warning of description.warnings) run.warn(warning);
    await pinEnvironment(description, run);
    await replaceInstructions(description.instructions, run);
    await workContext.pin(run);
    await run.pin('mode', MODE_NOTICES[this.#mode]);

    const readOnly = this.#mode !== 'agent';
    const whyNot = readOnly ? WHY_NONE.unchanged : 'Checks are turned off.';
    const finish = checks && !readOnly ? checkedFinish(project) : skippedChecks(whyNot);
    const agent = Agent.create({
      ...this.#options,
      name: this.name,
      instructions: SYSTEM_PROMPT,
      maxSteps,
      tools: [
        ...projectTools(project, description.tools, readOnly),
        updateTodos,
        ...workContext.tools(readOnly),
      ],
      processors: mergeProcessors([projectNotices(project), finish], processors),
    });
    // Small models dress their answer up as the notices they were sent.
    return (await agent.execute(input, run)).replace(/^<notice>(.*)<\/notice>/s, '$1').trim();
  }
}
