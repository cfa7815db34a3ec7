// Stop this at any point and run it again: it goes on, and repeats no step that had finished.
import { Agent, Workflow } from 'tenon';
import { openSqliteStore } from 'tenon/store';
import * as z from 'zod';

const writer = Agent.create({ name: 'writer', goal: 'Write a two-line email to a supplier' });

const restock = new Workflow({
  name: 'restock',
  inputSchema: z.object({ sku: z.string() }),
  steps: [
    {
      id: 'look up',
      parallel: [
        { id: 'stock', execute: () => ({ success: true, data: { inStock: 3 } }) },
        { id: 'price', retries: 2, execute: () => ({ success: true, data: { price: 12 } }) },
      ],
    },
    {
      id: 'write',
      when: (ctx) => ctx.inStock < 20,
      async execute({ sku, inStock, price }, run) {
        const email = await run.step('draft', writer, { sku, units: 20 - inStock, price });
        return { success: true, data: { email } };
      },
    },
  ],
});

const store = await openSqliteStore('orders.db');
const { email } = await restock.process({ sku: 'A-17' }, { store, threadId: 'restock-A-17' });
console.log(email ?? 'Nothing to order.');
await store.close();
