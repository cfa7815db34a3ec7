import { type HttpOptions, type HttpResponse, send } from './http.js';
import { toWebStream } from './http-body.js';

const BODILESS = new Set([204, 205, 304]);

/**
 * A `fetch` for libraries that take one. Unlike Node's, it honours proxy variables, has no hidden
 * five-minute limit, and names the cause of a failure. It does not follow redirects.
 */
export function createFetch(options: HttpOptions): typeof fetch {
  return async (input, init = {}) => {
    // Text goes out as it is: a prompt may be megabytes, which `Request` would copy.
    const text = typeof init.body === 'string' ? init.body : undefined;
    const request = new Request(input, { ...init, signal: null, ...(text && { body: null }) });
    const response = await send(request.url, {
      ...options,
      method: request.method,
      headers: Object.fromEntries(request.headers),
      body: request.body ? new Uint8Array(await request.arrayBuffer()) : text,
      signal: init.signal ?? (input instanceof Request ? input.signal : undefined),
    });
    return toResponse(response);
  };
}

function toResponse({ status, headers, body, close }: HttpResponse): Response {
  const stream = BODILESS.has(status) ? null : toWebStream(body, close);
  if (!stream) close();
  return new Response(stream, { status, headers: headerPairs(headers) });
}

/** Node's headers in the form that `Response` takes. A repeated header gives one pair per value. */
export function headerPairs(headers: HttpResponse['headers']): [string, string][] {
  return Object.entries(headers).flatMap(([name, values = []]) =>
    [values].flat().map((value): [string, string] => [name, value]),
  );
}
