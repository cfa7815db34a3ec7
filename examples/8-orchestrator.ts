// Children work in the background, and the end of each arrives as an event.
import { Agent, pipeline } from 'tenon';

const scout = Agent.create({ name: 'scout', goal: 'Name one risk of buying from a country' });

const survey = pipeline<string[]>()
  .step(async (countries, run) => {
    for (const country of countries) run.children.start(scout, country, country);

    const findings: Record<string, unknown> = {};
    for await (const event of run.events) {
      if (event.kind !== 'child') continue;
      findings[event.id] = event.ok ? event.output : event.error.message;
      console.log(`${event.id} is in, ${run.children.running} still running`);
    }
    return findings;
  })
  .step(Agent.create({ name: 'chief', goal: 'Pick the safest country, in one sentence' }))
  .build();

console.log(await survey.process(['Chile', 'Norway', 'Vietnam'], { maxCost: 0.5 }));
