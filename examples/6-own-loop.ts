// `Agent` is three parts in a loop. This loop has the coder's processors, and a rule of its own.
import {
  AgentStep,
  InitialPromptGenerator,
  openProject,
  Processable,
  ResponseExecutor,
  type Run,
  resolveModel,
} from 'tenon';
import { coderProcessors, compaction } from 'tenon/coder';

const project = openProject();

class Hurried extends Processable<string, string> {
  async execute(question: string, run: Run): Promise<string> {
    const processors = [...coderProcessors({ project, mode: 'ask' }), compaction()];
    const setup = { model: resolveModel(), system: 'Be brief.', tools: [], processors };
    const step = new AgentStep(setup);
    const executor = new ResponseExecutor(setup);

    let prompt = await new InitialPromptGenerator(setup).processMessage(question, run);
    for (let number = 1; number <= 10; number++) {
      const reply = await step.executeStep(prompt, run);
      if (number === 3) await run.notify('Answer now, with what you know.');
      const { completed, nextMessage, finalMessage } = await executor.executeResponse(reply, run);
      if (completed) return finalMessage;
      prompt = nextMessage;
    }
    throw new Error('Ten steps gave no answer.');
  }
}

console.log(await new Hurried('hurried').process('What is this folder for?'));
await project.close();
