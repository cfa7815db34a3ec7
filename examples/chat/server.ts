// Serves an agent of your own to `useChat`. The provider's key stays in this process.
import { fileURLToPath } from 'node:url';
import { serve } from '@hono/node-server';
import { build } from 'esbuild';
import { Hono } from 'hono';
import { Agent, tool } from 'tenon';
import { chatHandler } from 'tenon/server';
import * as z from 'zod';

const order = tool({
  name: 'place_order',
  description: 'Orders units of a product',
  inputSchema: z.object({ sku: z.string(), units: z.number() }),
  needsApproval: ({ units }) => units > 10,
  execute: ({ sku, units }) => `Ordered ${units} of ${sku}.`,
});

const buyer = Agent.create({ name: 'buyer', goal: 'Keep the warehouse stocked', tools: { order } });

// A real app looks up its own session here. This one lets in whoever is at this machine.
const chat = chatHandler(buyer, {
  user: ({ url }) => (new URL(url).hostname === '127.0.0.1' ? 'me' : undefined),
});

const entryPoints = [fileURLToPath(new URL('app.tsx', import.meta.url))];
const { outputFiles } = await build({ entryPoints, bundle: true, jsx: 'automatic', write: false });

const app = new Hono()
  .all('/chat/*', (c) => chat(c.req.raw))
  .get('/app.js', (c) =>
    c.body(outputFiles[0]?.text ?? '', 200, { 'content-type': 'text/javascript' }),
  )
  .get('/', (c) => c.html('<!doctype html><main id="app"></main><script src="/app.js"></script>'));

serve(
  { fetch: app.fetch, hostname: '127.0.0.1', port: Number(process.env.PORT ?? 3000) },
  ({ port }) => console.log(`http://127.0.0.1:${port}`),
);
