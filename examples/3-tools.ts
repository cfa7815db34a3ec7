// A tool is a function with a schema. Another agent can be a tool too.
import { Agent, tool } from 'tenon';
import * as z from 'zod';

const warehouse = new Map([['A-17', 3]]);

const stock = tool({
  name: 'stock_level',
  description: 'Units of a product in the warehouse',
  inputSchema: z.object({ sku: z.string() }),
  readOnly: true,
  execute: ({ sku }) => warehouse.get(sku) ?? 0,
});

const finance = Agent.create({ name: 'finance', goal: 'Say whether an order is under $500' });

const buyer = Agent.create({
  name: 'buyer',
  goal: 'Keep 20 units of each product in stock, at $12 each',
  tools: { stock, ask_finance: finance },
  enableLogging: true,
});

console.log(await buyer.process('What should we order of A-17?'));
