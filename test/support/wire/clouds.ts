// Bedrock, Vertex AI and Azure OpenAI on loopback. The server applies each cloud's own rules, and
// passes what they accept to the scripted model, which applies the maker's.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { awsMessage, verifySignature } from './aws.js';
import { serve } from './connect.js';

const BEDROCK_FIELDS =
  `anthropic_version anthropic_beta max_tokens messages system tools tool_choice
  thinking output_config metadata temperature top_p top_k stop_sequences`.split(/\s+/);

const refusal = (status, message) => ({ status, json: { message } });

function bedrockRefusal(request, { awsKeys, tokens }) {
  if (request.headers.authorization?.startsWith('Bearer ')) {
    const message = 'Authentication failed: Please make sure your API Key is valid.';
    return tokens.has(request.headers.authorization.slice(7)) ? undefined : refusal(403, message);
  }
  const { problem, ...signer } = verifySignature(request, awsKeys);
  Object.assign(request, signer);
  if (problem) return refusal(403, problem);
  return signer.service === 'bedrock' ? undefined : refusal(403, 'Wrong service in the scope');
}

function bearerRefusal({ headers }, { tokens }) {
  const token = headers.authorization?.replace(/^Bearer /, '');
  if (!tokens.has(token)) return refusal(401, `Invalid authentication credentials: ${token}`);
}

function bedrockClaude(request, { id }, cloud) {
  const { anthropic_version: version, anthropic_beta: _betas, ...body } = request.body;
  const [, model] = /anthropic\.(claude-[\w-]+?)(-v\d.*)?$/.exec(cloud.aliases[id] ?? id) ?? [];
  const extra =
    Object.keys(request.body).find((field) => !BEDROCK_FIELDS.includes(field)) ??
    body.tools?.find((tool) => 'eager_input_streaming' in tool || tool.type)?.name;
  if (!model) return refusal(400, 'The provided model identifier is invalid.');
  if (id.startsWith('anthropic.')) {
    return refusal(400, `Invocation of model ID ${id} with on-demand throughput isn’t supported.`);
  }
  if (version !== 'bedrock-2023-05-31') return refusal(400, 'Invalid API version');
  if (extra) return refusal(400, `${extra}: Extra inputs are not permitted`);
  const toMessage = (json) =>
    JSON.parse(json).type === 'error'
      ? awsMessage(JSON.parse(json).error.type, { message: JSON.parse(json).error.message })
      : awsMessage('chunk', { bytes: Buffer.from(json).toString('base64') });
  return { path: '/v1/messages', body: { model, ...body, stream: true }, toMessage };
}

function vertexClaude({ body: { anthropic_version: version, ...body } }, { id }) {
  if (version !== 'vertex-2023-10-16') return refusal(400, 'anthropic_version: Field required');
  if ('model' in body) return refusal(400, 'model: Extra inputs are not permitted');
  return { path: '/v1/messages', body: { model: id.replace(/@.*/, ''), ...body } };
}

function vertexGemini({ body }, { id }) {
  const parts = body.contents.flatMap((content) => content.parts);
  if (parts.some((part) => (part.functionCall ?? part.functionResponse)?.id)) {
    return refusal(400, 'Invalid JSON payload received. Unknown name "id": Cannot find field.');
  }
  return { path: `/v1beta/models/${id}:streamGenerateContent`, body };
}

function azure({ body, query }, { v1 }, { aliases }) {
  const version = query.get('api-version');
  const isKnown = v1 ? [null, 'preview', 'v1'].includes(version) : version >= '2025-03-01';
  if (!isKnown) return refusal(400, 'API version not supported');
  const model = aliases[body.model];
  if (!model) return refusal(404, 'The API deployment for this resource does not exist.');
  return { path: '/v1/responses', body: { ...body, model } };
}

const LOCATION = String.raw`^/v1(beta1)?/projects/\w[\w-]+/locations/[\w-]+`;
const ROUTES = [
  ['^/model/(?<id>[^/]+)/invoke-with-response-stream$', bedrockRefusal, bedrockClaude],
  [
    '^/model/(?<id>[^/]+)/converse-stream$',
    bedrockRefusal,
    (_request, _match, cloud) => ({ messages: cloud.converse.shift() }),
  ],
  [
    `${LOCATION}/publishers/anthropic/models/(?<id>[^/]+):streamRawPredict$`,
    bearerRefusal,
    vertexClaude,
  ],
  [
    `${LOCATION}/publishers/google/models/(?<id>[^/]+):streamGenerateContent$`,
    bearerRefusal,
    vertexGemini,
  ],
  [
    `${LOCATION}/endpoints/openapi/chat/completions$`,
    bearerRefusal,
    ({ body }) => ({ path: '/v1/chat/completions', body }),
  ],
  [
    '^/openai(?<v1>/v1)?/responses$',
    (request, cloud) =>
      cloud.azureKey === request.headers['api-key'] ? undefined : bearerRefusal(request, cloud),
    azure,
  ],
];

/**
 * The caller may change what this returns: `awsKeys`, `tokens` and `azureKey` are the valid
 * credentials, `aliases` maps deployments and ARNs to models, `converse` holds the messages of each
 * reply of that API, and `routes` stands in for the services that issue credentials.
 */
export async function serveClouds(script) {
  const maker = await serve(script);
  const cloud = {
    maker,
    requests: [],
    awsKeys: { AKIDTEST: { secret: 'aws-secret-0123456789' } },
    tokens: new Set(),
    azureKey: 'azure-key-0123456789',
    aliases: {},
    converse: [],
    routes: {},
  };

  function decide(request) {
    const own = cloud.routes[request.path];
    if (own) return own(request);
    for (const [pattern, authenticate, translate] of ROUTES) {
      const match = new RegExp(pattern).exec(request.path);
      if (!match) continue;
      request.body = JSON.parse(request.text);
      const groups = { ...match.groups, id: decodeURIComponent(match.groups?.id) };
      return authenticate(request, cloud) ?? translate(request, groups, cloud);
    }
    return refusal(404, `Nothing is at ${request.path}`);
  }

  const server = createServer(async (incoming, response) => {
    const { method, headers } = incoming;
    const { pathname: path, searchParams: query } = new URL(incoming.url, 'http://127.0.0.1');
    const request = { method, path, query, headers, text: await readText(incoming) };
    cloud.requests.push(request);
    const decision = decide(request);
    const { status = 200, json, raw, body, toMessage } = decision;
    if (json || raw) {
      response.writeHead(status, { 'content-type': 'application/json', ...decision.headers });
      return response.end(raw ?? JSON.stringify(json));
    }
    let { messages } = decision;
    if (!messages) {
      const answer = await fetch(maker.url + decision.path, { method, body: JSON.stringify(body) });
      const text = await answer.text();
      if (!answer.ok || !toMessage) return response.writeHead(answer.status).end(text);
      messages = [...text.matchAll(/^data: (.*)/gm)].map(([, data]) => toMessage(data));
    }
    response.writeHead(200, { 'content-type': 'application/vnd.amazon.eventstream' });
    response.end(Buffer.concat(messages));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(cloud, { url: `http://127.0.0.1:${server.address().port}` });
}
