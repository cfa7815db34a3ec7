import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../../api/api-error.js';
import { preview } from '../../core/clip.js';
import { messageOf } from '../../core/errors.js';
import { tryParse } from '../../models/json-text.js';
import { send } from '../../system/http.js';
import { readText } from '../../system/http-body.js';

const REQUEST_MS = 60_000;
const MAX_CHARACTERS = 16_000_000;
/** A request fails if the forge's rate limit asks for a longer wait. */
const MAX_WAIT_SECONDS = 10;

export type Answer = { status: number; body: unknown; text: string };

/** Requests to one forge's API, with one repository's token. */
export class ForgeApi {
  readonly #base: string;
  readonly #token: string | undefined;

  constructor(base: string, token?: string) {
    this.#base = base;
    this.#token = token;
  }

  async call(method: string, path: string, body?: object, mayWait = true): Promise<Answer> {
    const headers = {
      accept: 'application/json',
      'content-type': 'application/json',
      'user-agent': 'tenon',
      ...(this.#token && { authorization: `Bearer ${this.#token}` }),
    };
    const options = {
      env: process.env,
      method,
      headers,
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(REQUEST_MS),
    };
    const response = await send(this.#base + path, options).catch((error) => {
      throw new ApiError(502, 'failed', `The forge cannot be reached: ${messageOf(error)}`);
    });
    const text = await readText(response.body, MAX_CHARACTERS);
    const wait = waitOf(response.status, response.headers);
    if (wait === undefined) return { status: response.status, text, body: tryParse(text) };
    if (!mayWait || wait > MAX_WAIT_SECONDS) {
      throw new ApiError(
        502,
        'failed',
        `The forge's rate limit is reached. Ask again in ${Math.ceil(wait)} s.`,
      );
    }
    await sleep(wait * 1_000);
    return this.call(method, path, body, false);
  }

  /** Returns the body of a successful response, or throws. */
  expect({ status, body, text }: Answer): unknown {
    if (status >= 200 && status < 300) return body;
    const said = preview(this.#token ? text.replaceAll(this.#token, '[token]') : text, 500);
    const fix = [401, 403, 404].includes(status)
      ? ' Its token must be allowed to write pull requests. An admin sets it with: tenon repo add'
      : '';
    throw new ApiError(502, 'failed', `The forge answered ${status}: ${said}${fix}`);
  }
}

/** How many seconds to wait, if the response is a rate limit. GitHub also uses 403 for that. */
function waitOf(status: number, headers: Record<string, unknown>): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  if (headers['retry-after'] !== undefined) return Number(headers['retry-after']) || 1;
  if (headers['x-ratelimit-remaining'] === '0')
    return Math.max(1, Number(headers['x-ratelimit-reset']) - Date.now() / 1_000 || 60);
  return status === 429 ? 60 : undefined;
}
