// A call that needs approval waits in the store, until any process answers.
import { Agent, threadHandle, tool } from 'tenon';
import { openSqliteStore } from 'tenon/store';
import * as z from 'zod';

const order = tool({
  name: 'place_order',
  description: 'Orders units of a product',
  inputSchema: z.object({ sku: z.string(), units: z.number() }),
  needsApproval: ({ units }) => units > 10,
  execute: ({ sku, units }) => `Ordered ${units} of ${sku}.`,
});

const store = await openSqliteStore('orders.db');
const buyer = Agent.create({ name: 'buyer', tools: { order }, store });

for await (const event of buyer.stream('Order 17 of A-17.')) {
  if (event.type === 'approval.requested') {
    console.log(`Approving: ${event.request.subject}`);
    // This line needs only the store and two ids, so it could as well be in a web handler.
    await threadHandle(store, event.threadId).approve(event.approvalId, { decision: 'allow' });
  }
  if (event.type === 'run.finished') console.log(event.error?.message ?? event.text);
}
await store.close();
