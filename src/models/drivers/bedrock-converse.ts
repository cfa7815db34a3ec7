// Bedrock's Converse API, for the models other than Claude.
import { createAmazonBedrock } from '@ai-sdk/amazon-bedrock';
import { toWebStream } from '../../system/http-body.js';
import { type Driver, type Endpoint, portableCallId, stateOf } from '../driver.js';
import { nearestEffort } from '../facts.js';
import { messagesIn } from './aws-event-stream.js';
import { effortLevels, withOptionalFields } from './optional-fields.js';
import { post } from './post.js';

export function createDriver(endpoint: Endpoint): Driver {
  const { modelId, baseUrl, key } = endpoint;
  const send: typeof fetch = async (url, init) => {
    const headers = Object.fromEntries(new Headers(init?.headers));
    const request = { headers, body: String(init?.body), signal: init?.signal ?? undefined };
    const { body, close } = await post(String(url), endpoint, request);
    return new Response(toWebStream(checked(body), close));
  };
  const model = createAmazonBedrock({
    baseURL: baseUrl,
    apiKey: key,
    fetch: withOptionalFields(send, effortLevels('additionalModelRequestFields')),
  })(modelId);

  return {
    dialect: {
      callId: portableCallId(modelId),
      replays: (part) =>
        Boolean(
          stateOf(part, 'bedrock', 'signature') ?? stateOf(part, 'bedrock', 'redactedContent'),
        ),
    },
    async *stream({ prompt, tools, maxOutputTokens, effort, abortSignal }) {
      const level = nearestEffort(effort, ['low', 'medium', 'high']);
      const { stream } = await model.doStream({
        prompt,
        tools,
        maxOutputTokens,
        providerOptions: { bedrock: { reasoningConfig: level && { maxReasoningEffort: level } } },
        abortSignal,
      });
      yield* stream;
    },
  };
}

/** The package decodes the messages itself, but would not tell an exception's kind. */
async function* checked(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const { frame } of messagesIn(body)) yield frame;
}
