// An agent is a model with a goal. `process` gives its answer, and `stream` gives it as it comes.
import { Agent } from 'tenon';

const guide = Agent.create({ name: 'guide', goal: 'Explain warehouse terms in one sentence' });

console.log(await guide.process('What is safety stock?'));

for await (const event of guide.stream('What is lead time?')) {
  if (event.type === 'text.delta') process.stdout.write(event.text);
  if (event.type === 'run.finished') console.log(`\n${event.usage.outputTokens} tokens`);
}
