// Agents and plain functions compose, and the compiler checks each joint.
import { Agent, loop, parallel, pipeline, router } from 'tenon';
import * as z from 'zod';

const reader = Agent.create({
  name: 'reader',
  goal: 'Turn an email into an order',
  outputSchema: z.object({ sku: z.string(), units: z.number() }),
});
const risk = Agent.create({ name: 'risk', goal: 'Name the main risk of an order' });
const editor = Agent.create({ name: 'editor', goal: 'Say the same in fewer words' });

const brief = pipeline()
  .step(risk)
  .step(loop(editor, { until: (text) => text.length < 120, max: 3 }))
  .build();

const review = pipeline()
  .step(reader)
  .step(
    parallel({
      price: (order) => order.units * 12,
      note: router({
        by: (order) => (order.units > 10 ? 'large' : 'small'),
        routes: { large: brief, small: () => 'Routine.' },
      }),
    }),
  )
  .build();

const { price, note } = await review.process('Please send two dozen A-17.');
console.log(`$${price}. ${note}`);
