// Azure OpenAI: the Responses API, at a resource's address and under a deployment's name.
import type { Driver, Endpoint } from '../driver.js';
import { createDriver as createOpenAiDriver } from './openai.js';
import { type Authorize, withSignIn } from './sign-in.js';

/** Older versions have no Responses API. Other programs often leave one in the environment. */
const FIRST_VERSION = '2025-03-01';

export function createDriver(endpoint: Endpoint): Driver {
  const url = responsesUrl(endpoint);
  const send = withSignIn(endpoint, () => signIn(url));
  return createOpenAiDriver({
    ...endpoint,
    transport: (request) => send({ ...request, url: url.href }),
  });
}

/** The address may be the resource's, or the whole target URI that Azure's portal shows. */
function responsesUrl({ baseUrl, env }: Endpoint): URL {
  const { origin, pathname, searchParams } = new URL(baseUrl);
  const [, root, v1] = /^(.*?)(?:\/openai(?=\/|$)(\/v1)?.*|\/)?$/.exec(pathname) ?? [];
  const version =
    searchParams.get('api-version') ?? env.AZURE_OPENAI_API_VERSION ?? env.OPENAI_API_VERSION ?? '';
  const isDated = !v1 && /^\d/.test(version) && version >= FIRST_VERSION;
  const url = new URL(`${origin}${root}/openai${isDated ? '' : '/v1'}/responses`);
  if (isDated || version === 'preview') url.searchParams.set('api-version', version);
  return url;
}

async function signIn({ hostname }: URL): Promise<Authorize> {
  const { DefaultAzureCredential, getBearerTokenProvider } = await import('@azure/identity');
  const [, domain = 'com'] = /\.azure\.(us|cn)$/.exec(hostname) ?? [];
  const scope = `https://cognitiveservices.azure.${domain}/.default`;
  const getToken = getBearerTokenProvider(new DefaultAzureCredential(), scope);
  return async (request) => {
    const token = await getToken().catch((error) => {
      // This error lists each of the seven ways to sign in that it tried.
      const isMissing = /^(AggregateAuthentication|CredentialUnavailable)Error$/.test(error?.name);
      throw isMissing ? new Error('no valid Azure credentials were found') : error;
    });
    return { ...request, headers: { ...request.headers, authorization: `Bearer ${token}` } };
  };
}
