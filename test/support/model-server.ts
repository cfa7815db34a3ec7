// A scripted model on loopback. It speaks each provider's wire format, and answers 400 to a
// request that the provider would refuse. A refused request uses up no reply.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { anthropic } from './wire/anthropic.js';
import { chat, openrouter } from './wire/chat.js';
import { gemini } from './wire/gemini.js';
import { ollama } from './wire/ollama.js';
import { responses } from './wire/responses.js';
import { stringsIn } from './wire/rules.js';

type Reply = {
  text?: string;
  reasoning?: string;
  /** `json` stands in for `input`, to send arguments that are cut off or malformed. */
  calls?: { name: string; input?: object; id?: string; json?: string }[];
  /** `stop`, `length`, `refusal`, or a provider's own word. */
  finish?: string;
  /** `input` includes the cached tokens. By default, a token is four characters. */
  usage?: Partial<Record<'input' | 'output' | 'cacheRead' | 'cacheWrite' | 'cost', number>>;
  status?: number;
  /** With `status`, the body of the failure. Without, it ends a 200 stream after the content. */
  error?: string | object;
  /** Refuses the request as too large, in the provider's words. */
  overflow?: boolean;
  headers?: Record<string, string>;
  /** The whole body: strings go out as they are, and objects as events. */
  raw?: string | (string | object)[];
  /** In place of the finish marker: end the body, drop the socket, or send only pings. */
  end?: 'early' | 'drop' | 'stall';
};

const WIRES = {
  anthropic,
  openai: responses,
  google: gemini,
  openrouter,
  'openai-compatible': chat,
  ollama,
};

/** Each wire format, under the name of the provider that speaks it. */
export const APIS = Object.keys(WIRES);

/** The model name and the variables that point Tenon at the server. */
export function environmentFor(api, url) {
  const key = 'test-key-0123456789';
  const [id, env] = {
    anthropic: ['claude-sonnet-5-6', { ANTHROPIC_API_KEY: key, ANTHROPIC_BASE_URL: url }],
    openai: ['gpt-5.5', { OPENAI_API_KEY: key, OPENAI_BASE_URL: `${url}/v1` }],
    google: ['gemini-3.8-flash', { GEMINI_API_KEY: key, GOOGLE_GEMINI_BASE_URL: url }],
    openrouter: [
      'anthropic/claude-sonnet-5.6',
      { OPENROUTER_API_KEY: key, OPENROUTER_BASE_URL: `${url}/api/v1` },
    ],
    'openai-compatible': ['test-model', { OPENAI_COMPATIBLE_BASE_URL: `${url}/v1` }],
    ollama: ['test-model', { OLLAMA_HOST: url }],
  }[api];
  return { model: `${api}/${id}`, env };
}

/** Why the provider would refuse this request body. Empty when it would not. */
function violationsOf(api, body): string[] {
  const wellFormed = [...stringsIn(body)].every((text) => text.isWellFormed());
  const encoding = wellFormed ? [] : ['the body is not valid JSON: no low surrogate in string'];
  return [...encoding, ...WIRES[api].violations(body)];
}

/**
 * `script` is a list of replies, or a function from a request to its reply. `routes` answers what
 * is not a completion, such as `{ '/props': { … } }`, and `lookups` lists the paths asked for.
 */
export async function startModelServer(
  script: Reply[] | ((request) => Reply | Promise<Reply>),
  { routes = {} } = {},
) {
  const requests = [];
  const lookups = [];
  const connections = [];
  let served = 0;

  async function answer(incoming, response) {
    const path = incoming.url.replace(/^http:\/\/[^/]+|\?.*/g, '');
    const json = await readText(incoming);
    const api = APIS.find((name) => WIRES[name].path.test(path));
    if (!api) {
      lookups.push(path);
      const route =
        typeof routes[path] === 'function' ? await routes[path](incoming) : routes[path];
      return sendJson(response, route ? 200 : 404, route ?? { error: 'not found' });
    }
    const request = requestOf(api, path, json, incoming.headers);
    requests.push(request);
    if (request.violations.length > 0) {
      return send(response, request, { status: 400, error: request.violations.join('; ') });
    }
    const number = ++served;
    const reply = Array.isArray(script) ? script[number - 1] : await script(request);
    const exhausted = { status: 400, error: `the script has no reply ${number}` };
    send(response, request, { ...(reply ?? exhausted), number });
  }

  const server = createServer((incoming, response) =>
    answer(incoming, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else sendJson(response, 400, { error: { message: `the script threw: ${error.stack}` } });
    }),
  );
  server.on('connection', (socket) => connections.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    lookups,
    connections,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
    },
  };
}

function requestOf(api, path, json, headers) {
  // Gemini names the model in the path.
  const body = { ...WIRES[api].path.exec(path).groups, ...JSON.parse(json) };
  const text = [...stringsIn({ ...body, tools: undefined })].join('\n');
  const violations = violationsOf(api, body);
  return { api, body, headers, text, violations, ...WIRES[api].read(body) };
}

function sendJson(response, status, body, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(typeof body === 'string' ? body : JSON.stringify(body));
}

function send(response, request, reply) {
  const wire = WIRES[request.api];
  if (reply.overflow) return sendJson(response, 400, wire.errorBody(wire.overflow, 400));
  const error = typeof reply.error === 'string' ? { message: reply.error } : reply.error;
  if (reply.status >= 300) {
    const body = reply.raw ?? wire.errorBody({ message: 'scripted', ...error }, reply.status);
    return sendJson(response, reply.status, body, reply.headers);
  }
  const { content, ending } =
    reply.raw === undefined
      ? wire.stream(withDefaults(reply, request), request.body)
      : { content: [reply.raw].flat(), ending: [] };
  // A stream that breaks off does so inside its last block.
  if (reply.end && /_stop$|\.done$/.test(content.at(-1)?.type)) content.pop();
  const events = [...content, ...(error ? [wire.errorBody(error)] : reply.end ? [] : ending)];

  const contentType = wire.contentType ?? 'text/event-stream';
  response.writeHead(200, { 'content-type': contentType, ...reply.headers });
  for (const event of events) response.write(typeof event === 'string' ? event : wire.frame(event));
  if (reply.end === 'drop') response.write(wire.ping, () => response.destroy());
  else if (reply.end === 'stall') {
    const pings = setInterval(() => response.write(wire.ping), 20);
    response.on('close', () => clearInterval(pings));
  } else response.end();
}

function withDefaults(reply, request) {
  const calls = (reply.calls ?? []).map((call, index) => ({
    id: `call_${reply.number}_${index}`,
    json: JSON.stringify(call.input ?? {}),
    ...call,
  }));
  const written = [reply.reasoning, reply.text, ...calls.map((call) => call.json)].join('');
  const usage = {
    input: Math.ceil((request.text.length + JSON.stringify(request.body.tools ?? '').length) / 4),
    output: Math.ceil(written.length / 4),
    cacheRead: 0,
    cacheWrite: 0,
    ...reply.usage,
  };
  return { finish: 'stop', ...reply, calls, usage };
}
