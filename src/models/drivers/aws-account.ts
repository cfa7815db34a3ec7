// Finds the region and the credentials of the user's AWS account, as the `aws` command does.
import { Readable } from 'node:stream';
import { AwsV4Signer } from 'aws4fetch';
import { send } from '../../system/http.js';
import type { Endpoint } from '../driver.js';
import { Failure } from '../failure.js';
import type { Authorize } from './sign-in.js';

type Variables = Endpoint['env'];

interface Keys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

export async function findBedrock(
  endpoint: Endpoint,
): Promise<{ baseUrl: string; region: string }> {
  const { modelId, baseUrl, env, signsIn } = endpoint;
  if (baseUrl && !signsIn) return { baseUrl, region: '' };
  const profile = await readProfile(env);
  const region =
    /\bbedrock-runtime(?:-fips)?\.([a-z]+(?:-[a-z]+)+-\d+)\./.exec(baseUrl)?.[1] ??
    /^arn:[\w-]+:bedrock:([^:]+):/.exec(modelId)?.[1] ??
    env.AWS_REGION ??
    env.AWS_DEFAULT_REGION ??
    profile.region;
  if (!region || !/^[a-z\d-]+$/.test(region)) {
    throw new Failure('permanent', 'it needs a region. Set AWS_REGION, such as to us-east-1');
  }
  const service = profile.usesFips ? 'bedrock-runtime-fips' : 'bedrock-runtime';
  return {
    region,
    baseUrl: baseUrl || profile.url || `https://${service}.${region}.amazonaws.com`,
  };
}

async function readProfile(
  env: Variables,
): Promise<{ region?: string; url?: string; usesFips: boolean }> {
  const { loadSharedConfigFiles } = await import('@smithy/core/config');
  const { configFile, credentialsFile } = await loadSharedConfigFiles({
    configFilepath: env.AWS_CONFIG_FILE,
    filepath: env.AWS_SHARED_CREDENTIALS_FILE,
  });
  const name = env.AWS_PROFILE ?? 'default';
  const profile = { ...configFile[name], ...credentialsFile[name] };
  const services = configFile[`services.${profile.services}`];
  return {
    region: profile.region,
    url: (services?.['bedrock_runtime.endpoint_url'] ?? profile.endpoint_url)?.replace(/\/+$/, ''),
    usesFips: (env.AWS_USE_FIPS_ENDPOINT ?? profile.use_fips_endpoint) === 'true',
  };
}

export async function awsSignIn(env: Variables, region: string): Promise<Authorize> {
  const getKeys = await findKeys(env, region);
  return async (request) => {
    const { authorization: _authorization, ...unsigned } = request.headers;
    const { headers } = await new AwsV4Signer({
      ...(await getKeys()),
      method: 'POST',
      url: request.url,
      headers: unsigned,
      body: request.body,
      service: 'bedrock',
      region,
    }).sign();
    return { ...request, headers: Object.fromEntries(headers) };
  };
}

async function findKeys(env: Variables, region: string): Promise<() => Promise<Keys>> {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  if (accessKeyId && secretAccessKey) {
    return async () => ({ accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN });
  }
  // The library would print a paragraph about its future versions into the terminal.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const { defaultProvider } = await import('@aws-sdk/credential-provider-node');
  const requestHandler = handlerFor(env);
  const getKeys = defaultProvider({
    profile: env.AWS_PROFILE,
    configFilepath: env.AWS_CONFIG_FILE,
    filepath: env.AWS_SHARED_CREDENTIALS_FILE,
    ignoreCache: true,
    clientConfig: { requestHandler },
    parentClientConfig: { region, requestHandler },
  });
  return () =>
    getKeys().catch((error) => {
      const isMissing = /from any providers/.test(error?.message);
      throw isMissing ? new Error('no AWS credentials were found') : error;
    });
}

interface AwsRequest {
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  query?: Record<string, string>;
  method: string;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

/** Carries the library's requests to STS and SSO. Its own handler ignores proxy variables. */
function handlerFor(env: Variables): Record<string, unknown> {
  return {
    async handle({ protocol, hostname, port, path, query, method, headers, body }: AwsRequest) {
      const url = new URL(`${protocol}//${hostname}${port ? `:${port}` : ''}${path}`);
      url.search = new URLSearchParams(query).toString();
      const answer = await send(url, { env, method, headers, body });
      const stream = Readable.from(answer.body);
      return { response: { statusCode: answer.status, headers: answer.headers, body: stream } };
    },
  };
}
