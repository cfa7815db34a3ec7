import { generateKeyPairSync } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { awsMessage, verifySignature } from '../../../test/support/wire/aws.js';
import { serveClouds } from '../../../test/support/wire/clouds.js';
import { connect, talkTo, turnOf, user } from '../../../test/support/wire/connect.js';
import { textOf } from '../../core/messages.js';
import { endpointOf } from '../endpoint.js';
import { allProviders } from '../named-providers.js';
import { resolveModel } from '../resolve-model.js';
import { findBedrock } from './aws-account.js';
import { messagesIn } from './aws-event-stream.js';

const CLAUDE = 'bedrock/us.anthropic.claude-sonnet-5-6';
const KEYS = { AWS_ACCESS_KEY_ID: 'AKIDTEST', AWS_SECRET_ACCESS_KEY: 'aws-secret-0123456789' };
const HELLO = () => ({ text: 'Hello' });
const inAnHour = () => new Date(Date.now() + 3_600_000).toISOString();

let home: string;
beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), 'tenon-cloud-'));
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(home, { recursive: true });
});

function write(path, content) {
  const file = join(home, path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content), {
    mode: 0o700,
  });
  return file;
}

/** The clouds' libraries read `process.env`. Every address that they could try leads to `cloud`. */
function open(name, { url }, variables = {}, options = {}) {
  const env = {
    HOME: home,
    PATH: join(home, 'bin'),
    AWS_REGION: 'eu-west-1',
    AWS_ENDPOINT_URL: url,
    AWS_EC2_METADATA_SERVICE_ENDPOINT: url,
    GOOGLE_VERTEX_BASE_URL: url,
    GOOGLE_CLOUD_PROJECT: 'my-project',
    GCE_METADATA_HOST: url,
    METADATA_SERVER_DETECTION: 'none',
    AZURE_OPENAI_ENDPOINT: url,
    AZURE_POD_IDENTITY_AUTHORITY_HOST: url,
    AZURE_TOKEN_CREDENTIALS: 'AzureCliCredential',
    ...variables,
  };
  for (const [variable, value] of Object.entries(env)) vi.stubEnv(variable, value);
  return talkTo(resolveModel(name, { env, limits: { retryDelayMs: 1 }, ...options }));
}

const says = async ({ ask }) => textOf((await ask()).content);
const errorOf = ({ ask }) => ask().then(textOf, (error) => error.message);

/** Google's metadata server, as on a virtual machine. Each token is another one. */
function onGoogleMachine(cloud, expiresIn = 3600) {
  cloud.routes['/computeMetadata/v1/instance/service-accounts/default/token'] = () => {
    const token = `google-token-${cloud.tokens.size}`;
    cloud.tokens.add(token);
    const json = { access_token: token, expires_in: expiresIn };
    return { json, headers: { 'metadata-flavor': 'Google' } };
  };
  return { METADATA_SERVER_DETECTION: 'assume-present' };
}

test.each([
  [CLAUDE, 'anthropic', 'claude-sonnet-5-6'],
  ['bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0', 'anthropic', 'claude-haiku-4-5-20251001'],
  ['vertex/claude-opus-4-5@20251101', 'anthropic', 'claude-opus-4-5'],
  ['vertex/gemini-3.8-flash', 'google', 'gemini-3.8-flash'],
  ['work/prod', 'openai', 'gpt-5.5'],
])('%s gets the requests and the price that its maker would', async (name, api, id) => {
  const script = [
    { reasoning: 'Look first', calls: [{ name: 'read_file', input: { path: 'é.txt' } }] },
    { text: 'Done ✓', usage: { input: 1000, output: 100, cacheRead: 500 } },
  ];
  const cloud = await serveClouds(script);
  cloud.aliases.prod = 'gpt-5.5';
  const work = { api: 'azure', keyVariable: 'WORK_KEY', models: { prod: { like: 'gpt-5.5' } } };
  const env = { ...KEYS, ...onGoogleMachine(cloud), WORK_KEY: cloud.azureKey };
  const [there, direct] = [
    open(name, cloud, env, { providers: { work } }),
    await connect(api, script, { id }),
  ];

  const [reply, expected] = await Promise.all(
    [there, direct].map(async ({ ask }) => {
      const first = await ask([user('Read it')], { effort: 'high' });
      return ask([user('Read it'), ...turnOf(first)], { effort: 'high' });
    }),
  );

  expect(reply).toMatchObject({ content: [{ text: 'Done ✓' }], usage: expected.usage });
  expect(reply.usage.cost).toBeGreaterThan(0);
  expect(await there.model.contextWindow()).toBe(await direct.model.contextWindow());
  expect(there.eventsOf('model.retrying')).toEqual([]);
  // Bedrock refuses the first of these fields, and Vertex the second. Signatures depend on both.
  const comparable = ({ body }) =>
    JSON.parse(JSON.stringify(body), (key, value) => {
      if (key === 'eager_input_streaming' || (key === 'id' && api === 'google')) return undefined;
      return key === 'signature' ? 'signed' : value;
    });
  expect(cloud.maker.requests.map(comparable)).toEqual(direct.requests.map(comparable));
  expect(cloud.requests.at(-1).headers['user-agent']).toBe('tenon');
});

test('stray variables of a cloud do not choose it', () => {
  const env = {
    ...KEYS,
    AWS_BEARER_TOKEN_BEDROCK: 'token',
    GOOGLE_CLOUD_PROJECT: 'my-project',
    AZURE_OPENAI_API_KEY: 'key',
    AZURE_OPENAI_ENDPOINT: 'name',
  };
  expect(() => resolveModel(undefined, { env })).toThrow('No model is set up');
});

describe('Bedrock', () => {
  const TEMPORARY = { AccessKeyId: 'ASIATEMP', SecretAccessKey: 'temporary-secret' };
  const TOKEN = 'session-token-0123456789';
  const role = () => ({ json: { ...TEMPORARY, Token: TOKEN, Expiration: inAnHour() } });
  const sts = (request) => {
    const action = new URLSearchParams(request.text).get('Action');
    const fields = Object.entries({ ...TEMPORARY, SessionToken: TOKEN, Expiration: inAnHour() });
    const xml = fields.map(([name, value]) => `<${name}>${value}</${name}>`).join('');
    const result = `<${action}Result><Credentials>${xml}</Credentials></${action}Result>`;
    return { raw: `<${action}Response>${result}</${action}Response>` };
  };
  const ssoProfile = (expiresAt) => {
    const fields = 'sso_region = us-east-1\nsso_account_id = 1\nsso_role_name = dev';
    write('.aws/config', `[profile work]\nsso_start_url = start\n${fields}`);
    // The file's name is the SHA-1 of "start".
    const cached = { accessToken: 'sso-token', expiresAt };
    write('.aws/sso/cache/2b020927d3c6eb407223a1baa3d6ce3597a3f88d.json', cached);
    return { AWS_PROFILE: 'work' };
  };
  const ssoRole = ({ headers }) => {
    const keys = { accessKeyId: 'ASIATEMP', secretAccessKey: 'temporary-secret' };
    const roleCredentials = { ...keys, sessionToken: TOKEN, expiration: Date.now() + 3_600_000 };
    const status = headers['x-amz-sso_bearer_token'] === 'sso-token' ? 200 : 401;
    return { status, json: { roleCredentials } };
  };
  const saveKeys = (id, secret, token = '') =>
    write(
      '.aws/credentials',
      `[default]\naws_access_key_id=${id}\naws_secret_access_key=${secret}\n${token && `aws_session_token=${token}`}`,
    );

  async function serveBedrock(script = HELLO) {
    const cloud = await serveClouds(script);
    cloud.awsKeys.ASIATEMP = { secret: 'temporary-secret', token: TOKEN };
    return cloud;
  }

  const WAYS = {
    'variables with a session token': () => ({
      AWS_ACCESS_KEY_ID: 'ASIATEMP',
      AWS_SECRET_ACCESS_KEY: 'temporary-secret',
      AWS_SESSION_TOKEN: TOKEN,
    }),
    'the default profile': () => void saveKeys('ASIATEMP', 'temporary-secret', TOKEN),
    credential_process() {
      const output = JSON.stringify({ Version: 1, ...TEMPORARY, SessionToken: TOKEN });
      const program = write('keys.sh', `#!/bin/sh\necho '${output}'`);
      write('.aws/config', `[profile work]\ncredential_process = ${program}`);
      return { AWS_PROFILE: 'work' };
    },
    SSO({ routes }) {
      routes['/federation/credentials'] = ssoRole;
      return ssoProfile(inAnHour());
    },
    'an assumed role'({ routes, awsKeys }) {
      routes['/'] = (it) => (verifySignature(it, awsKeys).service === 'sts' ? sts(it) : {});
      saveKeys('AKIDTEST', KEYS.AWS_SECRET_ACCESS_KEY);
      write(
        '.aws/config',
        '[profile work]\nrole_arn = arn:aws:iam::1:role/x\nsource_profile = default',
      );
      return { AWS_PROFILE: 'work' };
    },
    'web identity'({ routes }) {
      routes['/'] = sts;
      const file = write('token', 'jwt');
      return { AWS_WEB_IDENTITY_TOKEN_FILE: file, AWS_ROLE_ARN: 'arn:aws:iam::1:role/x' };
    },
    "a container's role"({ routes, url }) {
      routes['/role'] = role;
      return { AWS_CONTAINER_CREDENTIALS_FULL_URI: `${url}/role` };
    },
    "an instance's role"({ routes }) {
      routes['/latest/api/token'] = () => ({ raw: 'token' });
      routes['/latest/meta-data/iam/security-credentials/'] = () => ({ raw: 'dev' });
      routes['/latest/meta-data/iam/security-credentials/dev'] = role;
    },
  };

  test.each(Object.keys(WAYS))('signs with %s', async (way) => {
    const cloud = await serveBedrock();
    expect(await says(open(CLAUDE, cloud, WAYS[way](cloud)))).toBe('Hello');
    expect(cloud.requests.at(-1)).toMatchObject({ keyId: 'ASIATEMP', region: 'eu-west-1' });
  });

  test('prefers a Bedrock key, and names it when it is refused', async () => {
    const cloud = await serveBedrock();
    const model = open(CLAUDE, cloud, { ...KEYS, AWS_BEARER_TOKEN_BEDROCK: 'bedrock-key' });
    expect(await errorOf(model)).toContain('Set AWS_BEARER_TOKEN_BEDROCK to a valid key.');
    cloud.tokens.add('bedrock-key');
    expect(await says(model)).toBe('Hello');
  });

  test('signs in and asks through a proxy', async () => {
    const cloud = await serveBedrock();
    const proxied = { HTTP_PROXY: cloud.url, AWS_ENDPOINT_URL: 'http://aws.invalid' };
    expect(await says(open(CLAUDE, cloud, { ...WAYS.SSO(cloud), ...proxied }))).toBe('Hello');
    expect(cloud.requests.map((it) => it.headers.host)).toEqual(['aws.invalid', 'aws.invalid']);
  });

  test('picks up keys that were replaced during a run', async () => {
    const cloud = await serveBedrock();
    saveKeys('AKIDTEST', KEYS.AWS_SECRET_ACCESS_KEY);
    const model = open(CLAUDE, cloud);
    await model.ask();
    delete cloud.awsKeys.AKIDTEST;
    saveKeys('ASIATEMP', 'temporary-secret', TOKEN);
    expect(await says(model)).toBe('Hello');
  });

  test('says what to run when credentials are missing or have expired', async () => {
    const cloud = await serveBedrock();
    expect(await errorOf(open(CLAUDE, cloud))).toMatch(/no AWS credentials.*`aws configure`/);
    expect(await errorOf(open(CLAUDE, cloud, ssoProfile('2020-01-01T00:00:00Z')))).toMatch(
      /has expired.*`aws sso login --profile work`/,
    );
  });

  test('keeps the session token out of a refusal that quotes the request', async () => {
    const cloud = await serveBedrock();
    const env = { ...WAYS['variables with a session token'](), AWS_SECRET_ACCESS_KEY: 'wrong' };
    const message = await errorOf(open(CLAUDE, cloud, env));
    expect(message).toMatch(/x-amz-security-token:\[key\].*Renew AWS_ACCESS_KEY_ID/s);
  });

  test('takes an ARN, in the region that it names', async () => {
    const cloud = await serveBedrock();
    const arn = 'arn:aws:bedrock:us-west-2:123456789012:application-inference-profile/a1b2';
    cloud.aliases[arn] = 'anthropic.claude-opus-5-6';
    const providers = { aws: { api: 'bedrock', models: { [arn]: { like: 'claude-opus-5-6' } } } };
    expect(await says(open(`aws/${arn}`, cloud, KEYS, { providers }))).toBe('Hello');
    expect(cloud.requests).toMatchObject([{ region: 'us-west-2' }]);
  });

  test('says that it has no web search', async () => {
    const model = open(CLAUDE, await serveBedrock(), KEYS, { webSearch: true });
    expect(await says(model)).toBe('Hello');
    expect(model.eventsOf('warning')[0].text).toContain('no web search');
  });

  test('reads events however the network splits them, and refuses damaged ones', async () => {
    const payloads = ['', 'é✓', 'x'.repeat(300)].map((text) => ({ text }));
    const bytes = Buffer.concat(payloads.map((it) => awsMessage('chunk', it)));
    const read = async (chunks) => {
      const found = [];
      for await (const { payload } of messagesIn(Readable.from(chunks)))
        found.push(JSON.parse(payload));
      return found;
    };
    for (let at = 1; at < bytes.length; at++) {
      expect(await read([bytes.subarray(0, at), bytes.subarray(at)])).toMatchObject(payloads);
      // A damaged length may also look like a reply that broke off.
      const found = await read([bytes.with(at, bytes[at] ^ 16)]).catch(() => []);
      expect(found.length).toBeLessThan(payloads.length);
    }
  });

  test('suggests an inference profile for a model that needs one', async () => {
    const model = open('bedrock/anthropic.claude-opus-5-6', await serveBedrock(), KEYS);
    expect(await errorOf(model)).toContain('bedrock/global.anthropic.claude-opus-5-6');
  });

  test('goes without the beta for a model that refuses it', async () => {
    const cloud = await serveBedrock([{ status: 400, error: 'invalid beta flag' }, HELLO()]);
    expect(await says(open(CLAUDE, cloud, KEYS))).toBe('Hello');
    expect(cloud.requests.map(({ body }) => 'anthropic_beta' in body)).toEqual([true, false]);
  });

  test('retries an exception inside the stream, unless the request was at fault', async () => {
    const failing = (type) => ({ text: 'Hel', error: { type, message: `A ${type}` } });
    const script = [failing('throttlingException'), HELLO(), failing('validationException')];
    const model = open(CLAUDE, await serveBedrock(script), KEYS);
    expect(await says(model)).toBe('Hello');
    expect(await errorOf(model)).toMatch(/failed: HTTP 400, A validationException/);
  });

  test('runs other models through the Converse API', async () => {
    const cloud = await serveBedrock();
    const toolUse = { toolUseId: 'tooluse_1', name: 'read_file' };
    const delta = (delta) => awsMessage('contentBlockDelta', { contentBlockIndex: 0, delta });
    const end = (stopReason) => [
      awsMessage('contentBlockStop', { contentBlockIndex: 0 }),
      awsMessage('messageStop', { stopReason }),
      awsMessage('metadata', { usage: { inputTokens: 9, outputTokens: 2, totalTokens: 11 } }),
    ];
    cloud.converse.push(
      [delta({ text: 'Cut' })],
      [
        awsMessage('contentBlockStart', { contentBlockIndex: 0, start: { toolUse } }),
        delta({ toolUse: { input: '{"path":"a"}' } }),
        ...end('tool_use'),
      ],
      [delta({ text: 'Done' }), ...end('end_turn')],
    );
    const { ask } = open('bedrock/us.amazon.nova-pro-v1:0', cloud, KEYS);

    const first = await ask();
    const second = await ask([user('Hello'), ...turnOf(first)]);

    expect(first.content).toMatchObject([{ name: 'read_file', input: { path: 'a' } }]);
    expect(second).toMatchObject({ content: [{ text: 'Done' }], usage: { inputTokens: 9 } });
    expect(cloud.requests[2].body.messages.at(-1).content).toEqual([
      { toolResult: { toolUseId: 'tooluse_1', content: [{ text: 'contents' }] } },
    ]);
  });

  test.each([
    [{ AWS_REGION: 'eu-west-1', AWS_DEFAULT_REGION: 'x' }, 'bedrock-runtime.eu-west-1'],
    [{ AWS_DEFAULT_REGION: 'us-east-2' }, 'bedrock-runtime.us-east-2'],
    [{ AWS_PROFILE: 'work' }, 'bedrock-runtime.ap-south-1'],
    [{ AWS_PROFILE: 'work', AWS_USE_FIPS_ENDPOINT: 'true' }, 'bedrock-runtime-fips.ap-south-1'],
    [{ AWS_PROFILE: 'vpc' }, 'private'],
  ])('finds its address from %j', async (variables, host) => {
    const config = `[profile work]\nregion = ap-south-1
[profile vpc]\nregion = ap-south-1\nservices = own
[services own]\nbedrock_runtime =\n  endpoint_url = https://private.amazonaws.com`;
    const endpoint = { modelId: 'm', baseUrl: '', env: { AWS_CONFIG_FILE: write('c', config) } };
    await expect(findBedrock(endpoint)).rejects.toThrow('Set AWS_REGION');
    const found = await findBedrock({ ...endpoint, env: { ...endpoint.env, ...variables } });
    expect(found.baseUrl).toBe(`https://${host}.amazonaws.com`);
  });
});

describe('Vertex AI', () => {
  function federated(cloud) {
    const file = write('federated.json', {
      type: 'external_account',
      audience: 'pool',
      subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
      token_url: `${cloud.url}/token`,
      credential_source: { file: write('token', 'jwt') },
    });
    return { GOOGLE_APPLICATION_CREDENTIALS: file };
  }
  const CLAUDE_CODE = { ANTHROPIC_VERTEX_PROJECT_ID: 'other', CLOUD_ML_REGION: 'us-east5' };

  test.each([
    ['gemini-3.8-flash', {}, '/v1beta1/projects/my-project/locations/global/'],
    ['claude-opus-5-6', { GOOGLE_CLOUD_LOCATION: 'eu' }, '/v1/projects/my-project/locations/eu/'],
    ['claude-opus-5-6', CLAUDE_CODE, '/v1/projects/other/locations/us-east5/'],
    ['gemini-3.8-flash', { ...CLAUDE_CODE, GOOGLE_CLOUD_PROJECT: '' }, '/projects/other/'],
    ['meta/llama-4-maas', {}, '/locations/global/endpoints/openapi/'],
  ])('asks for %s with %j at %s', async (id, env, path) => {
    const cloud = await serveClouds(HELLO);
    expect(await says(open(`vertex/${id}`, cloud, { ...onGoogleMachine(cloud), ...env }))).toBe(
      'Hello',
    );
    expect(cloud.requests.at(-1).path).toContain(path);
  });

  test('keeps a token while it is valid, and replaces one that is revoked', async () => {
    const cloud = await serveClouds(HELLO);
    const model = open('vertex/gemini-3.8-flash', cloud, onGoogleMachine(cloud));
    await model.ask();
    await model.ask();
    expect(cloud.tokens.size).toBe(1);
    cloud.tokens.clear();
    expect(await says(model)).toBe('Hello');
  });

  test('waits for a token service that is down', async () => {
    const cloud = await serveClouds(HELLO);
    cloud.tokens.add('token');
    const isDown = () => !model.eventsOf('model.retrying')[0];
    cloud.routes['/token'] = () => ({
      status: isDown() ? 503 : 200,
      json: isDown() ? { error: 'temporarily_unavailable' } : { access_token: 'token' },
    });
    const model = open('vertex/gemini-3.8-flash', cloud, federated(cloud));
    expect(await says(model)).toBe('Hello');
  });

  test('renews a token before it expires', async () => {
    const cloud = await serveClouds(HELLO);
    const model = open('vertex/gemini-3.8-flash', cloud, onGoogleMachine(cloud, 60));
    await model.ask();
    await model.ask();
    expect(cloud.requests.at(-1).headers.authorization).toBe('Bearer google-token-1');
  });

  test('exchanges a federated token, as in CI', async () => {
    const cloud = await serveClouds(HELLO);
    cloud.tokens.add('for-jwt');
    cloud.routes['/token'] = ({ text }) => {
      const token = `for-${new URLSearchParams(text).get('subject_token')}`;
      return { json: { access_token: token, expires_in: 3600 } };
    };
    const env = federated(cloud);
    expect(await says(open('vertex/gemini-3.8-flash', cloud, env))).toBe('Hello');
  });

  test("takes the project from a service account's key", async () => {
    const cloud = await serveClouds(HELLO);
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
    const file = write('key.json', {
      type: 'service_account',
      project_id: 'keys-project',
      client_email: 'bot@example.com',
      private_key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
      // Outside Google's own universe, the library signs a token itself and asks no server.
      universe_domain: 'example.invalid',
    });
    const env = {
      GOOGLE_APPLICATION_CREDENTIALS: file,
      GOOGLE_CLOUD_PROJECT: '',
      HTTPS_PROXY: cloud.url,
    };
    const message = await errorOf(open('vertex/gemini-3.8-flash', cloud, env));
    expect(cloud.requests[0].path).toContain('/projects/keys-project/');
    expect(message).toContain('Invalid authentication credentials: [key]');
  });

  test('says what to do about missing or broken credentials, and quotes no file', async () => {
    const cloud = await serveClouds(HELLO);
    expect(await errorOf(open('vertex/gemini-3.8-flash', cloud))).toMatch(
      /no Google credentials.*`gcloud auth application-default login`/,
    );
    write('.config/gcloud/application_default_credentials.json', '{"refresh_token": s3cret}');
    expect(await errorOf(open('vertex/gemini-3.8-flash', cloud))).not.toContain('s3cret');
  });
});

describe('Azure OpenAI', () => {
  async function serveAzure() {
    return Object.assign(await serveClouds(HELLO), { aliases: { prod: 'gpt-5.5' } });
  }

  test.each([
    ['/', '', '/openai/v1/responses?'],
    ['/openai/v1/', '2025-04-01-preview', '/openai/v1/responses?'],
    ['', '2025-04-01-preview', '/openai/responses?api-version=2025-04-01-preview'],
    ['', '2024-10-21', '/openai/v1/responses?'],
    ['', 'preview', '/openai/v1/responses?api-version=preview'],
    [
      '/openai/deployments/prod/chat/completions?api-version=2025-01-01',
      '',
      '/openai/v1/responses?',
    ],
  ])('asks the endpoint "%s" in version "%s" at %s', async (path, version, expected) => {
    const cloud = await serveAzure();
    const env = {
      AZURE_OPENAI_ENDPOINT: cloud.url + path,
      AZURE_OPENAI_API_KEY: cloud.azureKey,
      OPENAI_API_VERSION: version,
      OPENAI_API_KEY: 'not-for-azure',
      OPENAI_ORG_ID: 'not-for-azure',
    };
    expect(await says(open('azure/prod', cloud, env))).toBe('Hello');
    const [request] = cloud.requests;
    expect(`${request.path}?${request.query}`).toBe(expected);
    expect(JSON.stringify(request.headers)).not.toContain('not-for-azure');
  });

  test('takes an Entra token from a variable, or from the az command', async () => {
    const cloud = await serveAzure();
    cloud.tokens.add('entra-token');
    expect(await errorOf(open('azure/prod', cloud))).toMatch(/no valid Azure cred.*`az login`/);
    const token = JSON.stringify({ accessToken: 'entra-token', expiresOn: inAnHour() });
    write(
      'bin/az',
      `#!/bin/sh\ncase "$*" in *cognitiveservices.azure.com*) echo '${token}';; esac`,
    );
    expect(await says(open('azure/prod', cloud))).toBe('Hello');
    rmSync(join(home, 'bin/az'));
    const env = { AZURE_OPENAI_AD_TOKEN: 'entra-token' };
    expect(await says(open('azure/prod', cloud, env))).toBe('Hello');
  });

  test("sends only the user's own output limit, since Azure takes it from the quota", async () => {
    const cloud = await serveAzure();
    for (const maxOutputTokens of [undefined, 9000]) {
      const models = { prod: { like: 'gpt-5.5', maxOutputTokens } };
      const providers = { work: { api: 'azure', keyVariable: 'KEY', models } };
      await says(open('work/prod', cloud, { KEY: cloud.azureKey }, { providers }));
    }
    expect(cloud.requests.map(({ body }) => body.max_output_tokens)).toEqual([undefined, 9000]);
  });

  test('explains a missing address and an unknown deployment', async () => {
    expect(() => resolveModel('azure/prod', { env: {} })).toThrow('set AZURE_OPENAI_ENDPOINT');
    const cloud = await serveAzure();
    const model = open('azure/gpt-5.5', cloud, { AZURE_OPENAI_API_KEY: cloud.azureKey });
    expect(await errorOf(model)).toContain("Use the deployment's name");
  });
});

test.each([
  ['bedrock', 'us.anthropic.claude-opus-5-6'],
  ['vertex', 'claude-opus-5-6'],
  ['azure', 'prod'],
])("a gateway that speaks %s gets none of the cloud's credentials", async (api, id) => {
  const cloud = await serveClouds(HELLO);
  const env = {
    ...KEYS,
    ...onGoogleMachine(cloud),
    AWS_BEARER_TOKEN_BEDROCK: 'own',
    AZURE_OPENAI_API_KEY: 'own',
  };
  const providers = { corp: { api, url: cloud.url } };
  expect(await errorOf(open(`corp/${id}`, cloud, env, { providers }))).toContain('keyVariable');
  expect(cloud.requests).toHaveLength(1);
  expect(Object.keys(cloud.requests[0].headers).join()).not.toMatch(/authorization|api-key/);
});

const namedEndpoint = (config, env = {}) => endpointOf(allProviders({ config }).at(-1), 'm', env);

test.each([
  ['azure', 'mine.openai.azure.com', true],
  ['azure', 'mine.services.ai.azure.com', true],
  ['azure', 'anyone.westeurope.cloudapp.azure.com', false],
  ['bedrock', 'bedrock-runtime.us-gov-west-1.amazonaws.com', true],
  ['bedrock', 'vpce-1.bedrock-runtime.us-east-1.vpce.amazonaws.com', true],
  ['bedrock', 'anyone.us-east-1.elb.amazonaws.com', false],
])('a named provider of %s at %s signs in to the account: %s', (api, host, signsIn) => {
  expect(namedEndpoint({ api, url: `https://${host}` })).toMatchObject({ signsIn });
});

test("a named provider's other models do not go to the address for Claude", () => {
  const env = { ANTHROPIC_BEDROCK_BASE_URL: 'https://claude.example.com' };
  expect(namedEndpoint({ api: 'bedrock' }, env).baseUrl).toBe('');
});
