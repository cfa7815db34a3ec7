// Compiled against the built declarations by types.test.ts, and never run.
import { Agent, loop, type Processable, parallel, pipeline, router, tool, Workflow } from 'tenon';
import { expectTypeOf } from 'vitest';
import * as z from 'zod';

type Order = { sku: string; units: number };

const order = z.object({ sku: z.string(), units: z.number() });
const buyer = Agent.create({ name: 'buyer', outputSchema: order });
const writer = Agent.create({ name: 'writer' });
const double = (n: number) => n * 2;

const review = pipeline()
  .step(buyer)
  .step(parallel({ risk: writer, units: (it) => it.units }))
  .build();
expectTypeOf(await review.process('A-17')).toEqualTypeOf<{ risk: string; units: number }>();

const counted = pipeline<string>()
  .step((text) => text.length)
  .step(async (n) => n > 0)
  .build();
expectTypeOf(counted).toEqualTypeOf<Processable<string, boolean>>();
// @ts-expect-error: it takes text
counted.process(1);
// @ts-expect-error: an order is no number
pipeline().step(buyer).step(double);
// @ts-expect-error: nor is it for a Processable
pipeline().step(buyer).step(pipeline().step(double).build());
const fromEither = pipeline<string | number>();
// @ts-expect-error: the step does not take all that can come
fromEither.step(counted);
const orders = pipeline().step(buyer);
// @ts-expect-error: one branch does not fit
orders.step(parallel({ writer, double }));

const both = parallel({ double, text: (n: number) => String(n), writer });
expectTypeOf(await both.process(1)).toEqualTypeOf<{
  double: number;
  text: string;
  writer: string;
}>();
// @ts-expect-error: not every branch takes text
both.process('1');

const byAgent = router({ by: writer, routes: { buyer, writer } });
expectTypeOf(await byAgent.process('Hello')).toEqualTypeOf<Order | string>();
const byFunction = router({
  routes: { big: double, small: (n: number) => String(n) },
  by: (n: number) => (n > 9 ? 'big' : 'small'),
});
expectTypeOf(byFunction).toEqualTypeOf<Processable<number, number | string>>();
// @ts-expect-error: there is no such route
router({ by: () => 'huge', routes: { big: double } });

expectTypeOf(loop(double, { until: (n) => n > 9, max: 5 })).toEqualTypeOf<
  Processable<number, number>
>();
expectTypeOf(
  await loop(buyer, { until: (it) => it.units > 0, max: 2 }).process('Go'),
).toEqualTypeOf<Order>();
// @ts-expect-error: its output cannot be its next input
loop((n: number) => String(n), { until: () => true, max: 1 });

const restock = new Workflow({
  name: 'restock',
  inputSchema: z.object({ sku: z.string(), least: z.number().default(1) }),
  steps: [
    { id: 'count', execute: async (ctx) => ({ success: true, data: { units: ctx.sku.length } }) },
    {
      id: 'look',
      parallel: [
        {
          id: 'price',
          execute: (ctx) => ({ success: true, data: { price: ctx.units * ctx.least } }),
        },
        { id: 'date', execute: () => ({ success: true, data: { due: new Date() } }) },
      ],
    },
    {
      id: 'note',
      when: (ctx) => ctx.price > 9,
      execute: (ctx) => ({ success: true, data: { note: ctx.due.toISOString() } }),
    },
    {
      id: 'buy',
      execute: (ctx) =>
        ctx.note
          ? { success: true, data: { sku: ctx.note.length } }
          : { success: false, error: 'No' },
    },
    {
      id: 'grow',
      while: (ctx) => ctx.units < 9,
      execute: (ctx) => ({ success: true, data: { units: ctx.units + 1 } }),
    },
    { id: 'log', execute: () => ({ success: true }) },
  ],
}).step({
  id: 'more',
  execute: (ctx) => ({ success: true, data: { total: ctx.sku + ctx.price } }),
});

expectTypeOf(await restock.process({ sku: 'A-17' })).toEqualTypeOf<{
  sku: number;
  least: number;
  units: number;
  price: number;
  due: Date;
  note?: string;
  total: number;
}>();
// @ts-expect-error: the input lacks its sku
restock.process({});
new Workflow({
  name: 'early',
  steps: [
    // @ts-expect-error: only a later step gives that
    { id: 'a', execute: (ctx) => ({ success: ctx.late }) },
    { id: 'b', execute: () => ({ success: true, data: { late: true } }) },
  ],
});

new Workflow({
  name: 'poll',
  steps: [
    {
      id: 'a',
      while: (ctx) => !ctx.done,
      execute: () => ({ success: true, data: { done: true } }),
    },
  ],
});

const numbers = pipeline().step(double).build();
Agent.create({ name: 'a', tools: { buyer, counted, restock } });
// @ts-expect-error: without a schema it would be sent text
Agent.create({ name: 'a', tools: { numbers } });
const priced = pipeline<Order>()
  .step((it) => it.units)
  .build();
tool({
  name: 't',
  description: '',
  inputSchema: order,
  execute: priced,
  needsApproval: (it) => it.units > 9,
});
// @ts-expect-error: the schema does not give a number
tool({ name: 't', description: '', inputSchema: order, execute: numbers });
