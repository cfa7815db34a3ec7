// Requests to Hugging Face, or to the mirror in HF_ENDPOINT.
import { listFiles } from '@huggingface/hub';
import * as z from 'zod';
import { withDeadline } from '../../core/abort.js';
import { TenonError } from '../../core/errors.js';
import { HttpError, type HttpResponse, send } from '../../system/http.js';
import { readText } from '../../system/http-body.js';
import { headerPairs } from '../../system/http-fetch.js';
import type { Environment, HubChoice } from './choice.js';

const MAX_REDIRECTS = 8;
const LISTING_MS = 60_000;
const MAX_PAGE_CHARACTERS = 8_000_000;
const MAX_ENTRIES = 10_000;

export interface HubRequest {
  choice: HubChoice;
  env: Environment;
  signal: AbortSignal;
}

const entrySchema = z.object({
  path: z.string(),
  lfs: z.object({ oid: z.string(), size: z.number().int().nonnegative() }).nullish(),
});

export type HubEntry = z.infer<typeof entrySchema>;

/** Every file of the repository. */
export function listRepository({ choice, env, signal }: HubRequest): Promise<HubEntry[]> {
  const reason = `the hub did not list the files of ${choice.repo} in ${LISTING_MS / 1000} s. Try again later.`;
  return withDeadline({ ms: LISTING_MS, reason, signal }, (signal) =>
    readListing({ choice, env, signal }).catch((error: unknown) => {
      signal.throwIfAborted();
      if (error instanceof HttpError) {
        const advice = 'Its first use needs the network, or a mirror in HF_ENDPOINT.';
        throw new Error(`${error.message}. ${advice}`);
      }
      // The library passes on whatever JSON it gets, or fails while reading it.
      if ([SyntaxError, TypeError, z.ZodError].some((type) => error instanceof type)) {
        throw new Error(`${new URL(hubRoot(env)).host} sent no list of files. Check HF_ENDPOINT.`);
      }
      throw error;
    }),
  );
}

async function readListing(request: HubRequest): Promise<HubEntry[]> {
  const listing = listFiles({
    repo: { type: 'model', name: request.choice.repo },
    revision: request.choice.revision,
    recursive: true,
    hubUrl: hubRoot(request.env),
    // Node's own `fetch` ignores the proxy variables.
    async fetch(url) {
      const { body, headers } = await get(new URL(String(url)), request);
      const text = await readText(body, MAX_PAGE_CHARACTERS);
      return new Response(text, { headers: headerPairs(headers) });
    },
  });
  const entries: HubEntry[] = [];
  for await (const entry of listing) {
    if (entries.push(entrySchema.parse(entry)) === MAX_ENTRIES) break;
  }
  return entries;
}

/**
 * A file's content from `offset` on, or all of it with status 200 if the server ignores ranges.
 * The library's `downloadFile` cannot be used to resume: it hides that status, and those of errors.
 */
export function getFile(request: HubRequest, path: string, offset = 0): Promise<HttpResponse> {
  const { repo, revision } = request.choice;
  const name = path.split('/').map(encodeURIComponent).join('/');
  const url = new URL(`${hubRoot(request.env)}/${repo}/resolve/${revision}/${name}`);
  return get(url, request, offset > 0 ? { range: `bytes=${offset}-` } : {});
}

function hubRoot(env: Environment): string {
  const root = (env.HF_ENDPOINT ?? 'https://huggingface.co').replace(/\/+$/, '');
  if (/^https?:\/\//i.test(root) && URL.canParse(root)) return root;
  throw new TenonError('usage', 'HF_ENDPOINT must be a URL that starts with http(s)://.');
}

/** A successful response, after any redirects. A failure worth retrying is an `HttpError`. */
async function get(first: URL, request: HubRequest, headers = {}): Promise<HttpResponse> {
  const { env, signal } = request;
  let url = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    // Files are served from other hosts, which must not see the token.
    const token = url.origin === new URL(hubRoot(env)).origin && env.HF_TOKEN;
    const authorization = token && { authorization: `Bearer ${token}` };
    const response = await send(url, { env, signal, headers: { ...headers, ...authorization } });
    const { status } = response;
    if (status >= 200 && status < 300) return response;
    response.close();
    const { location } = response.headers;
    if (status >= 400 || !location) throw statusError(status, url, request);
    url = new URL(location, url);
  }
  throw new Error(`${first.host} redirected the request more than ${MAX_REDIRECTS} times.`);
}

function statusError(status: number, { host }: URL, { choice, env }: HubRequest): Error {
  const problem = `${host} answered HTTP ${status} for ${choice.repo}`;
  if (status === 408 || status === 429 || status >= 500)
    return new HttpError(problem, true, status);
  const access = env.HF_TOKEN
    ? 'that HF_TOKEN is valid and may read it'
    : 'set HF_TOKEN if it is private or gated';
  return new Error(`${problem}. Check the name, and ${access}.`);
}
