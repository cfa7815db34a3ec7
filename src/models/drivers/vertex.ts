// Vertex AI serves Claude and Gemini in their makers' formats, and others as Chat Completions.
import type { Driver, Endpoint, WireRequest } from '../driver.js';
import { Failure } from '../failure.js';
import { type Authorize, withSignIn } from './sign-in.js';

/** Stands in a URL for the project that the credentials belong to, until they are read. */
const OWN_PROJECT = '/projects/-/';

interface Publisher {
  load(): Promise<{ createDriver(endpoint: Endpoint): Driver }>;
  /** The version of Vertex's API that the maker's own SDK uses. */
  version: string;
  path(model: string): string;
  adapt(request: WireRequest): WireRequest;
}

const CLAUDE: Publisher = {
  load: () => import('./anthropic.js'),
  version: 'v1',
  path: (model) => `publishers/anthropic/models/${model}:streamRawPredict`,
  adapt(request) {
    const { 'anthropic-version': _version, ...headers } = request.headers;
    const { model: _model, ...fields } = JSON.parse(request.body);
    const body = JSON.stringify({ anthropic_version: 'vertex-2023-10-16', ...fields });
    return { ...request, headers, body };
  },
};

const GEMINI: Publisher = {
  load: () => import('./google.js'),
  version: 'v1beta1',
  path: (model) => `publishers/google/models/${model}:streamGenerateContent?alt=sse`,
  // Vertex refuses these fields of the Gemini API.
  adapt(request) {
    const fields = JSON.parse(request.body);
    delete fields.toolConfig?.includeServerSideToolInvocations;
    for (const { parts } of fields.contents) {
      for (const part of parts) delete (part.functionCall ?? part.functionResponse)?.id;
    }
    return { ...request, body: JSON.stringify(fields) };
  },
};

const OTHERS: Publisher = {
  load: () => import('./openai-compatible.js'),
  version: 'v1',
  path: () => 'endpoints/openapi/chat/completions',
  adapt: (request) => request,
};

export async function createDriver(endpoint: Endpoint): Promise<Driver> {
  const { modelId, like = modelId } = endpoint;
  const publisher = like.startsWith('claude-') ? CLAUDE : like.includes('/') ? OTHERS : GEMINI;
  const send = withSignIn(endpoint, () => signIn(endpoint));
  const path = publisher.path(encodeURIComponent(modelId).replace('%40', '@'));
  const root = locationUrl(endpoint, publisher);
  return (await publisher.load()).createDriver({
    ...endpoint,
    baseUrl: root,
    transport: (request) => send({ ...publisher.adapt(request), url: `${root}/${path}` }),
  });
}

/** A given address may end at the host, at the API's version or at the location. */
function locationUrl({ baseUrl, env, signsIn }: Endpoint, publisher: Publisher): string {
  if (/\/projects\/[^/]+\/locations\/[^/]+$/.test(baseUrl)) return baseUrl;
  // Each maker's own variables come first.
  const choose = (googles?: string, anthropics?: string): string | undefined =>
    publisher === CLAUDE ? (anthropics ?? googles) : (googles ?? anthropics);
  const project = choose(
    env.GOOGLE_CLOUD_PROJECT ?? env.GCLOUD_PROJECT,
    env.ANTHROPIC_VERTEX_PROJECT_ID,
  );
  if (!project && !signsIn) throw noProject();
  const [, inHost] = /\/\/([\w-]+)-aiplatform\./.exec(baseUrl) ?? [];
  const location = inHost ?? choose(env.GOOGLE_CLOUD_LOCATION, env.CLOUD_ML_REGION) ?? 'global';
  if (!/^[a-z\d-]+$/.test(location)) {
    const form = 'must be a location, such as global or us-east5';
    throw new Failure('permanent', `GOOGLE_CLOUD_LOCATION or CLOUD_ML_REGION ${form}`);
  }
  const root = baseUrl || `https://${hostOf(location)}`;
  const api = /\/v1(beta1)?$/.test(root) ? root : `${root}/${publisher.version}`;
  return `${api}${project ? `/projects/${project}/` : OWN_PROJECT}locations/${location}`;
}

function hostOf(location: string): string {
  if (location === 'global') return 'aiplatform.googleapis.com';
  const isMultiRegion = location === 'us' || location === 'eu';
  return isMultiRegion
    ? `aiplatform.${location}.rep.googleapis.com`
    : `${location}-aiplatform.googleapis.com`;
}

function noProject(): Failure {
  return new Failure('permanent', 'no Google Cloud project is chosen. Set GOOGLE_CLOUD_PROJECT');
}

async function signIn({ env }: Endpoint): Promise<Authorize> {
  const account = await (await import('./google-account.js')).openAccount(env);
  return async (request) => {
    const headers = { ...request.headers, ...(await account.headers()) };
    if (!request.url.includes(OWN_PROJECT)) return { ...request, headers };
    const project = await account.project();
    if (!project) throw noProject();
    return { ...request, headers, url: request.url.replace(OWN_PROJECT, `/projects/${project}/`) };
  };
}
