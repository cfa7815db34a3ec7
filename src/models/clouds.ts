// The clouds that serve other vendors' models. They are used only when a model's name says so.
import type { Provider } from './provider.js';

export const CLOUDS: readonly Provider[] = [
  {
    name: 'bedrock',
    api: 'bedrock',
    title: 'Amazon Bedrock',
    defaultModel: 'global.anthropic.claude-sonnet-5-6',
    keyVariables: ['AWS_BEARER_TOKEN_BEDROCK'],
    urlVariable: 'ANTHROPIC_BEDROCK_BASE_URL',
    headersVariable: 'ANTHROPIC_CUSTOM_HEADERS',
    cloud: {
      urlVariables: ['AWS_ENDPOINT_URL_BEDROCK_RUNTIME', 'AWS_ENDPOINT_URL'],
      hosts:
        /(^|\.)bedrock-runtime(-fips)?\.[a-z-]+-\d+\.(vpce\.)?(amazonaws\.com(\.cn)?|api\.aws)$/,
      accountSecrets: [
        'AWS_ACCESS_KEY_ID',
        'AWS_SECRET_ACCESS_KEY',
        'AWS_SESSION_TOKEN',
        'AWS_CONTAINER_AUTHORIZATION_TOKEN',
        'AWS_CONTAINER_CREDENTIALS_RELATIVE_URI',
      ],
      makersId: (id) => /(?:^|[./])anthropic\.(claude-.+?)(-v\d+)?(:\w+)*$/.exec(id)?.[1],
      signIn: ({ AWS_ACCESS_KEY_ID: keyId, AWS_PROFILE: profile }) =>
        keyId
          ? 'Renew AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or unset them to use a profile.'
          : `Run \`aws sso login${profile ? ` --profile ${profile}` : ''}\` or \`aws configure\`, or set AWS_BEARER_TOKEN_BEDROCK.`,
      notFound: 'Check the id and the region: `aws bedrock list-inference-profiles` lists the ids.',
    },
  },
  {
    name: 'vertex',
    api: 'vertex',
    title: 'Google Vertex AI',
    defaultModel: 'gemini-3.8-flash',
    keyVariables: [],
    urlVariable: 'ANTHROPIC_VERTEX_BASE_URL',
    headersVariable: 'ANTHROPIC_CUSTOM_HEADERS',
    cloud: {
      urlVariables: ['GOOGLE_VERTEX_BASE_URL'],
      hosts: /\.googleapis\.com$/,
      accountSecrets: [],
      makersId: (id) => /^claude-[^@]+/.exec(id)?.[0],
      signIn: ({ GOOGLE_APPLICATION_CREDENTIALS: file }) =>
        file
          ? 'Check the file in GOOGLE_APPLICATION_CREDENTIALS, or unset it and run `gcloud auth application-default login`.'
          : 'Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS.',
      notFound: 'Check the id and the location, and that the model is enabled in Model Garden.',
    },
  },
  {
    name: 'azure',
    api: 'azure',
    title: 'Azure OpenAI',
    defaultModel: 'gpt-6.2-sol',
    keyVariables: ['AZURE_OPENAI_API_KEY', 'AZURE_API_KEY', 'AZURE_OPENAI_AD_TOKEN'],
    urlVariable: 'AZURE_OPENAI_ENDPOINT',
    urlExample: 'https://NAME.openai.azure.com',
    toBaseUrl: (value) =>
      /^[a-z\d-]+$/i.test(value) ? `https://${value}.openai.azure.com` : value,
    headersVariable: 'OPENAI_CUSTOM_HEADERS',
    cloud: {
      urlVariables: ['AZURE_OPENAI_BASE_URL', 'AZURE_OPENAI_RESOURCE_NAME', 'AZURE_RESOURCE_NAME'],
      hosts:
        /\.((openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)|api\.cognitive\.microsoft\.com)$/,
      accountSecrets: [
        'AZURE_CLIENT_SECRET',
        'AZURE_CLIENT_CERTIFICATE_PASSWORD',
        'IDENTITY_HEADER',
      ],
      signIn: ({ AZURE_CLIENT_SECRET: secret }) =>
        secret
          ? 'Check AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET.'
          : 'Run `az login`, or set AZURE_OPENAI_API_KEY.',
      notFound: "Use the deployment's name as the id, and check the resource's address.",
    },
  },
];
