// The RPC methods of the engine, which is the child process that holds a model.
import * as z from 'zod';
import type { Methods } from '../../../rpc/methods.js';

/** The engine gets these as its one argument, in JSON. */
export interface EngineOptions {
  /** The folder that node-llama-cpp is installed in. */
  runtime: string;
  weights: string;
  window: number;
  preambleFile: string;
}

const chatMessage = z.object({
  role: z.enum(['system', 'user', 'assistant']),
  content: z.string(),
});

const replyRequest = z.object({
  messages: z.array(chatMessage),
  /** Each tool's name, description and schema, as JSON. */
  tools: z.array(z.string()),
  /** The tools' names, and the grammar that constrains a reply after its first `<tool_call>`. */
  calls: z.object({ names: z.array(z.string()), grammar: z.string() }).optional(),
  /** Whether to reason first, for a model that has the choice. */
  thinks: z.boolean(),
});

const replyEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('reading'), done: z.number(), total: z.number() }),
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({
    type: z.literal('finished'),
    promptTokens: z.number(),
    cachedTokens: z.number(),
    replyTokens: z.number(),
    isCutOff: z.boolean(),
  }),
]);

export type ChatMessage = z.infer<typeof chatMessage>;
export type ReplyRequest = z.infer<typeof replyRequest>;
export type ReplyEvent = z.infer<typeof replyEvent>;

export const ENGINE_METHODS = {
  /** Waits until the model has loaded, and returns its context window. */
  ready: { params: z.void(), result: z.number() },
  /** Replies are written one at a time, in the order of the calls. */
  reply: { params: replyRequest, result: z.void(), notifications: { event: replyEvent } },
} satisfies Methods;
