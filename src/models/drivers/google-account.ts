// Google's application default credentials.
import { GoogleAuth } from 'google-auth-library';
import { createFetch } from '../../system/http-fetch.js';
import type { Endpoint } from '../driver.js';

const SCOPE = 'https://www.googleapis.com/auth/cloud-platform';

interface GoogleAccount {
  /** The headers that authorize a request, with a token that is renewed as it expires. */
  headers(): Promise<Record<string, string>>;
  /** The project that the credentials or `gcloud` name, if any. */
  project(): Promise<string | undefined>;
}

export async function openAccount(env: Endpoint['env']): Promise<GoogleAccount> {
  const transporterOptions = { fetchImplementation: createFetch({ env }) };
  // Without a project, the library runs `gcloud` to find one, which takes a second or more.
  const projectId = env.GOOGLE_CLOUD_PROJECT ?? env.ANTHROPIC_VERTEX_PROJECT_ID;
  const auth = new GoogleAuth({ scopes: SCOPE, projectId, clientOptions: { transporterOptions } });
  const client = await auth.getClient().catch((error) => {
    // The library's own words are a link to its manual.
    const isMissing = /Could not load the default credentials/.test(error?.message);
    throw isMissing ? new Error('no Google credentials were found') : error;
  });
  return {
    headers: async () => Object.fromEntries(await client.getRequestHeaders()),
    project: () => auth.getProjectId().catch(() => client.quotaProjectId),
  };
}
