import * as z from 'zod';
import { RELAY_PROTOCOL, relayEvent, rpcMessage } from '../relay.js';
import * as s from '../schemas.js';
import type { Route } from './route.js';

/** The relay between a hybrid thread and the client that runs its tools. */
export const RELAY = {
  relay: {
    method: 'GET',
    path: '/threads/:id/requests',
    summary:
      "What a hybrid thread asks of the client's project. The stream ends every few seconds: connect again",
    access: 'owner',
    query: z.object({
      client: s.id,
      protocol: z.coerce
        .number()
        .optional()
        .describe(`The version of the client's protocol. Any but ${RELAY_PROTOCOL} gets a 409`),
    }),
    reply: relayEvent,
    format: 'events',
  },
  report: {
    method: 'POST',
    path: '/threads/:id/results/:callId',
    summary: "A client's result for the call with that id, or output or a question during the call",
    access: 'owner',
    query: z.object({ client: s.id }),
    body: rpcMessage,
    isLarge: true,
  },
} as const satisfies Record<string, Route>;
