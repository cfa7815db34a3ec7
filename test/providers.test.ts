// Named providers and the clouds, through the built command and the built SDK.
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLONE, launch, newUser } from './support/command.js';
import { writeFiles } from './support/folders.js';
import { call } from './support/runs.js';
import { newTeam } from './support/team.js';
import { awsMessage } from './support/wire/aws.js';
import { serveClouds } from './support/wire/clouds.js';
import { serve } from './support/wire/connect.js';

const printsVariables = ({ toolResults }) =>
  toolResults.length > 0 ? { text: 'Done' } : call('run_command', { command: 'env | cut -d= -f1' });

const settingsFor = ({ url }) => `
model: corp/big
permissions: full
webSearch: true
providers:
  corp:
    api: anthropic
    url: ${url}
    keyVariable: CORP_LOGIN
    headers:
      x-team: \${CORP_TEAM} of \${USER}
    models:
      big: { like: claude-opus-5-6 }
`;
const CORP = { CORP_LOGIN: 'login-0123456789', CORP_TEAM: 'payments', USER: 'ann' };

test('a named provider is the default model, and commands do not see its variables', async () => {
  const gateway = await serve(printsVariables);
  const user = newUser({ env: { ...CORP, OPENAI_CUSTOM_HEADERS: 'a: b' } });
  writeFiles(user.tenonHome, { 'config.yaml': settingsFor(gateway) });

  expect(await user.tenon('-p', 'Go')).toMatchObject({ code: 0, stdout: 'Done\n' });

  const { headers, tools, toolResults } = gateway.requests[1];
  expect(headers).toMatchObject({ 'x-api-key': CORP.CORP_LOGIN, 'x-team': 'payments of ann' });
  expect(tools).toContain('web_search');
  expect(toolResults[0].text).toMatch(/^USER$/m);
  expect(toolResults[0].text).not.toMatch(/CORP_|CUSTOM_HEADERS/);
});

test.each(['providers: { corp: { api: openai } }', 'webSearch: true'])(
  'even a trusted project may not set %s',
  async (setting) => {
    const user = newUser({ files: { '.tenon/config.yaml': setting } });
    const { code, stderr } = await user.tenon('-p', 'Go', '--trust');
    expect(code).toBe(2);
    expect(stderr).toMatch(/may not set \w+, .* Move it to .*config\.yaml/);
  },
);

test("a server offers its operator's providers, but no cloud that the operator did not choose", async () => {
  const gateway = await serve(() => ({ text: 'From the gateway' }));
  const cloud = await serveClouds([]);
  const env = { ...CORP, AWS_BEARER_TOKEN_BEDROCK: 'key', AWS_ENDPOINT_URL: cloud.url };
  const team = await newTeam([], { env });
  writeFiles(team.operator.tenonHome, { 'config.yaml': settingsFor(gateway) });
  await team.end('SIGTERM');
  await team.restart();

  const { stdout } = await team.user.tenon('-p', 'Go', '--model', 'corp/big');
  const { stderr } = await team.user.tenon('-p', 'Go', '--model', 'bedrock/anthropic.claude-x');

  expect(stdout).toBe('From the gateway\n');
  expect(gateway.requests[0].tools).toContain('web_search');
  expect(stderr).toContain('The server has no model');
});

test("commands get the account of the model's cloud only through passEnv", async () => {
  const cloud = await serveClouds(printsVariables);
  const env = {
    AWS_ACCESS_KEY_ID: 'AKIDTEST',
    AWS_SECRET_ACCESS_KEY: cloud.awsKeys.AKIDTEST.secret,
    AWS_REGION: 'us-east-1',
    AWS_ENDPOINT_URL: cloud.url,
  };
  const user = newUser({ env });
  const variablesWith = async (settings) => {
    writeFiles(user.tenonHome, { 'config.yaml': `permissions: full\n${settings}` });
    await user.tenon('-p', 'Go');
    return cloud.maker.requests.at(-1).toolResults[0].text;
  };
  const id = 'us.anthropic.claude-sonnet-5-6';
  const [chosen, byDefault] = [
    `model: bedrock/${id}`,
    `providers: { aws: { api: bedrock, models: { ${id} } } }`,
  ];
  expect(await variablesWith(chosen)).not.toContain('AWS_SECRET_ACCESS_KEY');
  expect(await variablesWith(byDefault)).not.toContain('AWS_SECRET_ACCESS_KEY');
  expect(await variablesWith(`${chosen}\npassEnv: [AWS_SECRET_ACCESS_KEY]`)).toContain(
    'AWS_SECRET',
  );
});

// A library that works from source can still break in a bundle.
test.each(['bedrock/us.amazon.nova-pro-v1:0', 'vertex/claude-opus-5-6', 'azure/prod'])(
  'the command and the SDK sign in for %s',
  async (model) => {
    const cloud = await serveClouds(() => ({ text: 'Hello' }));
    const { url } = cloud;
    cloud.aliases.prod = 'gpt-5.5';
    cloud.tokens.add('token');
    cloud.routes['/token'] = () => ({ json: { access_token: 'token', expires_in: 3600 } });
    const keys = `<AccessKeyId>AKIDTEST</AccessKeyId><SecretAccessKey>${cloud.awsKeys.AKIDTEST.secret}</SecretAccessKey>`;
    const action = 'AssumeRoleWithWebIdentity';
    cloud.routes['/'] = () => ({
      raw: `<${action}Response><${action}Result><Credentials>${keys}</Credentials></${action}Result></${action}Response>`,
    });
    const reply = [
      awsMessage('contentBlockDelta', { contentBlockIndex: 0, delta: { text: 'Hello' } }),
      awsMessage('messageStop', { stopReason: 'end_turn' }),
    ];
    cloud.converse.push(reply, reply);
    const user = newUser();
    const { HOME: home, PATH } = user.env;
    writeFiles(home, {
      jwt: 'jwt',
      'google.json': JSON.stringify({
        type: 'external_account',
        audience: 'pool',
        subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
        token_url: `${url}/token`,
        credential_source: { file: join(home, 'jwt') },
      }),
      'bin/az': `#!/bin/sh\necho '{"accessToken":"token","expiresOn":"2999-01-01"}'`,
    });
    chmodSync(join(home, 'bin/az'), 0o700);
    Object.assign(user.env, {
      PATH: `${home}/bin:${PATH}`,
      TENON_MODEL: model,
      AWS_REGION: 'us-east-1',
      AWS_ENDPOINT_URL: url,
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_ROLE_ARN: 'arn:aws:iam::1:role/x',
      AWS_WEB_IDENTITY_TOKEN_FILE: join(home, 'jwt'),
      GOOGLE_APPLICATION_CREDENTIALS: join(home, 'google.json'),
      GOOGLE_CLOUD_PROJECT: 'my-project',
      ANTHROPIC_VERTEX_BASE_URL: `${url}/v1`,
      METADATA_SERVER_DETECTION: 'none',
      GCE_METADATA_HOST: url,
      AZURE_POD_IDENTITY_AUTHORITY_HOST: url,
      AZURE_OPENAI_ENDPOINT: url,
      AZURE_TOKEN_CREDENTIALS: 'AzureCliCredential',
    });
    const script = `import { Agent } from 'tenon';
    console.log(await new Agent({}).process('Go'));`;

    const results = await Promise.all([
      user.tenon('-p', 'Go'),
      launch([process.execPath, '--input-type=module', '-e', script], { cwd: CLONE, env: user.env })
        .done,
    ]);

    expect(results).toMatchObject([{ stdout: 'Hello\n' }, { stdout: 'Hello\n', stderr: '' }]);
  },
);

test("the built command's providers do not load Node's fetch to build a User-Agent", () => {
  const command = readFileSync(join(CLONE, 'dist/command.js'), 'utf8');
  expect(command).toMatch(/function withUserAgentSuffix/);
  expect(command.match(/new Headers\(normalizeHeaders/g)).toBeNull();
});
