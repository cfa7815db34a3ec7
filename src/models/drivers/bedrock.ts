// Amazon Bedrock serves Claude in Anthropic's format, and every model through its Converse API.
import type { Driver, Endpoint, Transport, WireRequest } from '../driver.js';
import { NO_SEARCH, wantsSearch } from '../web-search.js';
import { awsSignIn, findBedrock } from './aws-account.js';
import { messagesIn } from './aws-event-stream.js';
import { withSignIn } from './sign-in.js';

const EAGER_INPUT = 'fine-grained-tool-streaming-2025-05-14';

export async function createDriver(given: Endpoint): Promise<Driver> {
  const { baseUrl, region } = await findBedrock(given);
  const transport = withSignIn(given, () => awsSignIn(given.env, region));
  // Bedrock has no web search.
  const endpoint = { ...given, baseUrl, transport, webSearch: false };
  const driver = given.like?.startsWith('claude-')
    ? await claudeDriver(endpoint, transport)
    : (await import('./bedrock-converse.js')).createDriver(endpoint);
  return {
    ...driver,
    async *stream(call) {
      if (wantsSearch(given, call.tools)) yield NO_SEARCH;
      yield* driver.stream(call);
    },
  };
}

async function claudeDriver(endpoint: Endpoint, send: Transport): Promise<Driver> {
  const { baseUrl, modelId } = endpoint;
  const url = `${baseUrl}/model/${encodeURIComponent(modelId)}/invoke-with-response-stream`;
  const transport: Transport = async (request) => {
    const response = await send({ ...toInvocation(request), url });
    // A gateway may answer with server-sent events, as Anthropic does.
    if (!response.headers['content-type']?.includes('amazon.eventstream')) return response;
    return { ...response, body: toServerSentEvents(response.body) };
  };
  return (await import('./anthropic.js')).createDriver({ ...endpoint, transport });
}

/** Bedrock takes the model from the path, and the version and the betas from the body. */
function toInvocation(request: WireRequest): WireRequest {
  const { 'anthropic-version': _version, 'anthropic-beta': beta, ...headers } = request.headers;
  const { model: _model, stream: _stream, ...fields } = JSON.parse(request.body);
  const betas = new Set(beta?.split(','));
  for (const tool of fields.tools ?? []) {
    // Bedrock refuses this field, and has a beta with the same effect.
    if (tool.eager_input_streaming) betas.add(EAGER_INPUT);
    delete tool.eager_input_streaming;
  }
  const body = JSON.stringify({
    anthropic_version: 'bedrock-2023-05-31',
    anthropic_beta: betas.size > 0 ? [...betas] : undefined,
    ...fields,
  });
  return { ...request, headers, body };
}

/** Each message holds one of Anthropic's events, in base64. */
async function* toServerSentEvents(
  body: AsyncIterable<Uint8Array>,
): AsyncGenerator<Uint8Array, void> {
  for await (const { payload } of messagesIn(body)) {
    const { bytes } = JSON.parse(payload);
    if (bytes)
      yield Buffer.from(
        `data: ${Buffer.from(bytes, 'base64').toString().replaceAll('\n', ' ')}\n\n`,
      );
  }
}
