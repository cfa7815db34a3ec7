// With a schema, the answer is a typed value. One that does not match goes back to the model.
import { Agent } from 'tenon';
import * as z from 'zod';

const reader = Agent.create({
  name: 'reader',
  goal: 'Turn an email into an order',
  outputSchema: z.object({ sku: z.string(), units: z.number().int() }),
});

const order = await reader.process('Hi! Could you send us two dozen of the A-17 brackets?');
console.log(`${order.units} of ${order.sku}`);
