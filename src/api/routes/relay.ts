import * as z from 'zod';
import { relayEvent, relayReport } from '../relay.js';
import * as s from '../schemas.js';
import type { Route } from './route.js';

/** The relay between a hybrid thread and the client that runs its tools. */
export const RELAY = {
  relay: {
    method: 'GET',
    path: '/threads/:id/requests',
    summary:
      "What a hybrid thread asks of the client's project. It ends every few seconds: connect again",
    access: 'owner',
    query: z.object({ client: s.id }),
    reply: relayEvent,
    format: 'events',
  },
  report: {
    method: 'POST',
    path: '/threads/:id/results/:callId',
    summary: "A client's result for the request with that id, or its output or question on the way",
    access: 'owner',
    query: z.object({ client: s.id }),
    body: relayReport,
    isLarge: true,
  },
} as const satisfies Record<string, Route>;
